"""Everything that a user or a stored file can name, and where it is defined.

An entry is imported when it is first asked for, so the engine depends on no paper, and a command loads only what it
uses. Target behaviours are listed in `assembly/targets.py`, since each is built from settings of its own.
"""

import functools
import pkgutil
from collections.abc import Iterator, Mapping
from typing import Any

from seacordon.errors import unknown

_imported = functools.cache(pkgutil.resolve_name)  # adapters look a name up at every step


class Registry(Mapping[str, Any]):
    def __init__(self, kind: str, homes: dict[str, str]) -> None:
        self._kind, self._homes = kind, homes

    def __getitem__(self, name: str) -> Any:
        return _imported(f"seacordon.{self._homes[name]}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._homes)

    def __len__(self) -> int:
        return len(self._homes)

    def named(self, name: str) -> Any:
        """For a name that a user gave."""
        if name not in self._homes:
            raise unknown(self._kind, name, self._homes)
        return self[name]


# Besides these, each file of weights in policies/shipped is a controller.
CONTROLLERS = Registry(
    "controller",
    {
        "slots": "assembly.controllers:SLOTS",
        "pursuit": "assembly.controllers:PURSUIT",
        "limit-cycle": "papers.interception.limit_cycle:LIMIT_CYCLE",
        "limit-cycle-bounded": "papers.interception.limit_cycle:BOUNDED_LIMIT_CYCLE",
    },
)
# Stored weights name their features, so a released set never changes: add a new one.
FEATURES = Registry(
    "set of features",
    {
        "sight-1": "policies.relative_features:SIGHT_1",
        "body-1": "policies.relative_features:BODY_1",
        "planning-1": "policies.relative_features:PLANNING_1",
        "correction-1": "policies.correction_features:CORRECTION_1",
        "evader-1": "targets.features:EVADER_1",
        "evader-2": "targets.features:EVADER_2",
        "neighbours-1": "policies.neighbour_features:NEIGHBOURS_1",
        "evader-neighbours-1": "targets.features:EVADER_NEIGHBOURS_1",
        "steering-1": "papers.encirclement.features:STEERING_1",
        "positions-1": "papers.encirclement.features:POSITIONS_1",
        "approach-1": "papers.interception.features:APPROACH_1",
        "approach-sight-1": "papers.interception.features:APPROACH_SIGHT_1",
        "cordon-1": "papers.interception.features:CORDON_1",
        "cordon-sight-1": "papers.interception.features:CORDON_SIGHT_1",
        "maps-2": "papers.interception.features:MAPS_2",
    },
)
POLICY_KINDS = Registry(
    "kind of policy",
    {
        "ppo": "policies.ppo_policy:PpoPolicy",
        "recurrent": "policies.recurrent:RecurrentPolicy",
        "two-stage": "papers.interception.policy:TwoStagePolicy",
    },
)
REWARDS = Registry(
    "reward",
    {
        "dense": "learning.rewards:DenseReward",
        "holding": "learning.rewards:HoldingReward",
        "stage": "papers.encirclement.rewards:StageReward",
        "stage-printed": "papers.encirclement.rewards:PrintedStageReward",
        "traditional": "papers.encirclement.rewards:TraditionalReward",
        "approach": "papers.interception.rewards:ApproachReward",
        "cordon": "papers.interception.rewards:CordonReward",
        "cordon-linear": "papers.interception.rewards:LinearCordonReward",
    },
)
METHODS = Registry(
    "method",
    {
        "ppo": "learning.methods:PPO",
        "evader": "learning.methods:EVADER",
        "self-play": "learning.self_play:SELF_PLAY",
        "masac": "papers.encirclement.method:MASAC",
        "two-stage": "papers.interception.method:TWO_STAGE",
    },
)
# Each is `report(folder, *, retrain, progress)`, which returns the page.
STUDIES = Registry(
    "study", {"encirclement": "papers.encirclement.page:report", "interception": "papers.interception.page:report"}
)
