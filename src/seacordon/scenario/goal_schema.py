"""The settings of the goal."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from seacordon.scenario.fields import Name, Only, Positive, Settings, Size

_RING = Only("when goal.kind is ring", lambda s: s.goal.kind == "ring")
_EVEN = Only("when goal.gap_rule is each or sum", lambda s: s.goal.gap_rule != "enclose")


class GoalSettings(Settings):
    kind: Annotated[Literal["ring", "reach"], Name] = "ring"
    """Surround each target, or bring its whole team, of any size, within `max_range_m`."""
    min_boats: Annotated[int, Field(ge=3, le=64), _RING] = 3
    """Smallest team that makes a ring."""
    min_range_m: Annotated[Size, _RING] = 10.0
    """Least range of every boat from its target."""
    max_range_m: Positive = 15.0
    """Greatest range of every boat from its target."""
    radius_m: Positive | None = None
    """Range that controllers aim for. Unset: the band's middle, but at least 0.8 of `max_range_m`
    (0.63 for `slots` under `enclose`)."""
    gap_rule: Annotated[Literal["each", "sum", "enclose"], Name, _RING] = "each"
    """Whether the tolerance bounds each gap's error or their sum, or every gap need only be under 180°."""
    gap_tolerance_deg: Annotated[float, Field(gt=0, le=360), _RING, _EVEN] = 10.0
    """How far the gaps between neighbours may be from even."""
    hold_s: Size = 0.0
    """How long the goal must hold without a break."""

    def encloses(self) -> bool:
        return self.kind == "ring" and self.gap_rule == "enclose"

    def radius(self) -> float:
        """Where controllers aim: the middle of the band, or a fifth inside an outer limit that stands alone."""
        middle = (self.min_range_m + self.max_range_m) / 2 if self.kind == "ring" else 0.0
        return self.radius_m or max(middle, 0.8 * self.max_range_m)

    def grown(self, target_length_m: float) -> GoalSettings:
        """As measured from a target's centre: every range grows by half of the target's length."""
        ranges = {"min_range_m": self.min_range_m, "max_range_m": self.max_range_m, "radius_m": self.radius()}
        return self.model_copy(update={name: value + target_length_m / 2 for name, value in ranges.items()})

    def band(self) -> tuple[float, float]:
        """The least and the greatest range that count."""
        return self.min_range_m if self.kind == "ring" else 0.0, self.max_range_m
