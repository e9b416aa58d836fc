"""One boat's whole controller as a function of named arrays, which is the form that is exported."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from seacordon.control.controller import Controller
from seacordon.errors import InputError
from seacordon.sensing.picture import Picture, Setup, Tracks
from seacordon.world.geometry import Vec, wrap
from seacordon.world.hull import Motion
from seacordon.world.rng import Rng


def _tracks(name: str, what: str) -> dict[str, str]:
    return {
        f"{name}_known": f"false for no {what}; the other {name} inputs are then ignored",
        f"{name}_position": "m, east and north, brought up to the present",
        f"{name}_velocity": "m/s over ground, east and north",
        f"{name}_radius": "m, of the disc that must not be touched",
        f"{name}_age": "s since the last news of it",
    }


INPUTS = {
    "memory": "zeros at the start of a mission, and then the last next_memory",
    "time": "s since the start of the mission",
    "own_position": "m, east and north of an origin within 10 km",
    "own_bow": "the heading as a unit vector, east and north",
    "own_u": "m/s through the water, ahead",
    "own_v": "m/s through the water, to port",
    "own_r": "rad/s, anticlockwise",
    "wind": "m/s, the air's velocity, east and north",
    "current": "m/s, the water's velocity, east and north",
    **_tracks("target", "target"),
    "target_ringed": "the target has been ringed, and has stopped",
    "target_veer": "rad, anticlockwise from the target's course to its predicted one; 0 without a predictor",
    "ring_held_s": "s for which the ring has stood",
    **_tracks("mates", "boat in this row; the rows are the other boats that have this boat's target"),
    **_tracks("hazards", "hazard in this row; the rows are the nearest boats, targets and obstacles, mates included"),
    "hazard_is_boat": "the hazard in this row is a boat of the fleet",
}
OUTPUTS = {
    "thrust": "N, ahead; hold it until the next decision",
    "moment": "N m, anticlockwise; hold it likewise",
    "filtered": "the safety filter changed this command",
    "next_memory": "the next decision's memory",
    "speed": "m/s over ground along the bow, for an outside autopilot, in place of thrust and moment",
    "heading": "rad, clockwise from north, to go with that speed",
}
_VECTORS, _FLAGS = ("position", "velocity", "bow", "wind", "current"), ("known", "ringed", "is_boat")


@dataclass(frozen=True)
class OnboardController:
    controller: Controller
    setup: Setup
    lead_s: float
    mates: int
    hazards: int

    def inputs(self) -> dict[str, jax.ShapeDtypeStruct]:
        def form(name: str) -> jax.ShapeDtypeStruct:
            rows = (self.mates,) if name.startswith("mates") else (self.hazards,) if name.startswith("hazard") else ()
            return jax.ShapeDtypeStruct(rows + (2,) * name.endswith(_VECTORS), bool if name.endswith(_FLAGS) else "f4")

        leaves = jax.tree.leaves(jax.eval_shape(self._first_memory))
        if any(leaf.dtype == np.uint32 for leaf in leaves):
            raise InputError("it keeps a random key in its memory")
        memory = jax.ShapeDtypeStruct((1 + sum(leaf.size for leaf in leaves),), np.float32)
        return {name: form(name) for name in INPUTS} | {"memory": memory}

    def decide(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The first element of the memory says whether the rest is in use, so that any controller starts from zeros."""
        firsts, structure = jax.tree.flatten(self._first_memory())
        started, *pieces = jnp.split(given["memory"], np.cumsum([1, *(first.size for first in firsts[:-1])]))
        kept = [
            jnp.where(started[0] > 0, piece.reshape(first.shape).astype(first.dtype), first)
            for piece, first in zip(pieces, firsts, strict=True)
        ]
        (memory, observer), picture = jax.tree.unflatten(structure, kept), self._picture(given)
        memory, command = self.controller.guidance.act(memory, picture)
        observer, inputs, filtered = self.controller.pipeline.inputs(observer, picture, command)
        order, _ = self.controller.pipeline.order(picture, command)
        flat = [leaf.ravel().astype(np.float32) for leaf in jax.tree.leaves((memory, observer))]
        outputs = inputs.thrust[0, 0], inputs.moment[0, 0], filtered[0, 0], jnp.concatenate([jnp.ones(1), *flat])
        compass = wrap(jnp.pi / 2 - order.heading[0, 0])
        return dict(zip(OUTPUTS, (*outputs, order.speed[0, 0], compass), strict=True))

    def _first_memory(self) -> Any:
        return self.controller.init(Rng(*jnp.zeros((2, 1, 1), jnp.uint32)), self.setup)

    def _picture(self, given: Mapping[str, Any]) -> Picture:
        def read(name: str, known: Any = None) -> Any:
            parts = [given[name][..., 0], given[name][..., 1]] if name.endswith(_VECTORS) else [given[name]]
            parts = [part[..., None, None] for part in parts]
            if known is not None:  # an empty row may hold anything, NaN too
                parts = [jnp.where(known, part, 0.0) for part in parts]
            return Vec(*parts) if len(parts) == 2 else parts[0]

        def tracks(name: str) -> Tracks:
            known = read(f"{name}_known")
            position, velocity, radius, age = (
                read(f"{name}_{field}", known) for field in ("position", "velocity", "radius", "age")
            )
            return Tracks(position, velocity, radius, known, age)

        plain = "time", "wind", "current", "target_ringed", "target_veer", "ring_held_s", "hazard_is_boat"
        return Picture(
            setup=self.setup,
            own=Motion(*(read(f"own_{field}") for field in ("position", "bow", "u", "v", "r"))),
            target=tracks("target"),
            mates=tracks("mates"),
            hazards=tracks("hazards"),
            lead_s=self.lead_s,
            **{name: read(name) for name in plain},
        )
