"""A user's reward, written for one boat's step."""

from typing import Any, ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.control import calling
from seacordon.control.views import BoatStep, boat_picture, spread
from seacordon.learning.rewards import AbstractReward, Transition
from seacordon.parts import Part
from seacordon.sensing.senses import ExactSenses
from seacordon.world.geometry import some


class OwnReward(AbstractReward):
    part: Part = eqx.field(static=True)
    default_weights: ClassVar = {"own": 1.0}

    def terms(self, transition: Transition) -> dict[str, Array]:
        physics, events, before = transition.physics, transition.events, transition.before
        live, time = before.world.working(physics), before.world.time(physics)
        worlds = before.world, transition.after.world
        first, second = (boat_picture(ExactSenses().picture(None, physics, world, before.teams)) for world in worlds)
        rings = transition.of_own_target(events.in_ring), transition.of_own_target(events.newly_ringed)
        happened = events.inputs.thrust, events.inputs.moment, events.clearances.least(), transition.filtered
        step = BoatStep(first, second, *spread(live.shape, *happened, *rings, some(events.breached)))

        def reward(arrays: Any, step: BoatStep) -> Any:
            return calling.as_numbers(self.part.act(None, step)[1], (), "one number", arrays).astype(np.float32)

        compiled = calling.is_jax(lambda step: self.part.act(None, step), calling.made_up((step,), 2))
        rewards = calling.call_each(self.part, reward, (step,), np.float32(0), live, time, compiled)
        calling.report_faults(self.part, live & ~jnp.isfinite(rewards), time, "returned NaN or infinity")
        return {"own": jnp.where(live, rewards, 0.0)}
