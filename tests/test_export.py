"""Exported controllers, run by ONNX Runtime."""

import runpy
from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest

import seacordon
from seacordon import InputError
from seacordon.deploy.export import onboard_controller
from seacordon.deploy.onnx_translation import to_onnx
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.policies.recurrent import RecurrentPolicy
from seacordon.policies.weights import SHIPPED, load_policy
from seacordon.scenario.load import load
from seacordon.world.batch import once, reduce_min, reduce_sum
from seacordon.world.geometry import Vec

Simulated = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "aboard.py"))["Simulated"]


def translated(function, **inputs):
    model = to_onnx(lambda given: {"out": function(**given)}, inputs, dict.fromkeys([*inputs, "out"], ""))
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)[0]


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: jnp.arctan2(a[:, :, 0], b) + jnp.arctan2(0 * b, 0.0) % 3,
        lambda a, b: jnp.einsum("ijk,ij->jk", a, b) @ np.arange(6.0, dtype="f4").reshape(2, 3),
        lambda a, b: (
            reduce_sum(a)[:, 0] + reduce_min(b) + reduce_sum(b[::-1][:2]) + (b[0] + b[2]) + (b[:, 0] + b[:, 1]).sum()
        ),
        lambda a, b: jnp.pad(jnp.cumsum(b[:, :1] * b[:1], 1), 1)[np.array([3, 1])] * (a > 0).any(0).all(),
        lambda a, b: jax.lax.fori_loop(0, 3, lambda n, x: jnp.where(n == 1, x**-2, x + n), b) * a.argmax(-1),
        lambda a, b: (
            once(b * 3 / 4 * np.arange(4, dtype="f4")) + -b[0] * (1 / a[..., 0]) - (-b) + -b[1] + (2 / b) * b[:1]
        ),
        lambda a, b: Vec(a[..., 0], b).angle() + 1 / (b * 1 + 0) - (0 - b) + (a.argmax(0).T * 7 // 2).sum(0) * (b > 0),
        lambda a, b: jax.lax.cond(b.sum() > 0, lambda: jnp.where(b > 0, b > 1, b < -1), lambda: b != 0) * 1.0,
        lambda a, b: jnp.arctan2(b, 0 * b[::-1]) + jnp.arctan2(0 * b, b[::-1]) + 3 * jnp.arctan2(0 * b, 0 * a[..., 0]),
        lambda a, b: b.at[0].set(a[0, :, 1]).at[1:, 2].mul(b[0, 0]).at[:, -1].max(0.1) + jnp.tan(b / 3),
        lambda a, b: jnp.zeros(4).at[np.array([1, 3, 1, 1])].add(b[0]).at[2].set(b[1, 1]) + b.at[1].get(),
        lambda a, b: jnp.cumprod(b, 1) + jax.lax.cummax(b, 0, reverse=True) + jax.lax.cummin(a.ravel())[-4:],
    ],
)
def test_translations_agree_with_jax(function):
    a, b = (np.random.default_rng(0).normal(size=shape).astype("f4") for shape in [(3, 4, 2), (3, 4)])
    np.testing.assert_allclose(translated(function, a=a, b=b), jax.jit(function)(a, b), rtol=1e-4, atol=1e-5)


def test_an_operation_with_no_translation_is_named():
    with pytest.raises(InputError, match="`sort`"):
        translated(lambda a: jnp.sort(a), a=np.ones(3, "f4"))


@pytest.mark.slow
def test_the_exported_default_sails_as_the_original_does(cli, tmp_path):
    assert "safety filter" in cli("export", "learned", "--onnx", "boat.onnx").stdout
    assert "exists already" in cli("export", "learned", "--onnx", "boat.onnx", status=2).stderr
    pilot = Simulated(tmp_path / "boat.onnx")
    metadata = pilot.session.get_modelmeta().custom_metadata_map
    assert (metadata["rate_hz"], metadata["max_thrust_n"]) == ("5", "100")
    original, exported = (seacordon.run("encircle-6v2", controller) for controller in ("learned", pilot))
    limits = np.array([100, 25])
    first, again = (episode.log["boat_input"][0, :3] / limits for episode in (original, exported))
    np.testing.assert_allclose(again, first, atol=1e-4)
    assert exported.success and exported.time_s == pytest.approx(original.time_s, rel=0.1)


def lstm_for_each_boat():
    design = {"features": "steering-1", "actions": "thrust", "lstm_width": 8, "widths": [8], "recurrent": True}
    shapes = jax.eval_shape(lambda: RecurrentPolicy.new(jax.random.key(0), copies=6, **design))
    random = np.random.default_rng(0)
    return jax.tree.map(lambda leaf: random.normal(0, 0.2, leaf.shape).astype("f4"), shapes)


def with_memory():
    policy = PpoPolicy.new(jax.random.key(0), features="sight-1", actions="velocity", widths=[8], memory=4)
    random = np.random.default_rng(0)
    return replace(jax.tree.map(lambda leaf: random.normal(0, 0.2, leaf.shape).astype("f4"), policy), period_s=2.0)


MADE = {
    "memory": with_memory,
    "lstm": lstm_for_each_boat,
    "period": lambda: replace(load_policy(SHIPPED / "two-stage.safetensors")[0], period_s=3.0),
}


@pytest.mark.parametrize("name", [*(path.stem for path in sorted(SHIPPED.iterdir()) if "." not in path.stem), *MADE])
@pytest.mark.slow
def test_every_policy_agrees_with_jax_and_ignores_empty_rows(name, tmp_path):
    choice, path = MADE[name]() if name in MADE else name, tmp_path / "boat.onnx"
    metadata = seacordon.export(choice, path, scenario="guard-6v2", boat=2, mates=3, hazards=4)
    assert float(metadata["period_s"]) == (getattr(choice, "period_s", 0) or float(metadata["step_s"]))
    decide = jax.jit(onboard_controller(load("guard-6v2").settings, choice, 2, 3, 4).decide)
    pilot, random = Simulated(path), np.random.default_rng(0)
    inputs, limits = pilot.blank(), [float(metadata[key]) for key in ("max_thrust_n", "max_moment_n_m")]
    for _ in range(30):
        for key in sorted(inputs.keys() - {"memory"}):
            drawn = random.normal(size=inputs[key].shape) * (30 if key.endswith("position") else 0.5)
            inputs[key][...] = drawn > -0.3 if inputs[key].dtype == bool else drawn
        inputs["own_bow"] /= np.hypot(*inputs["own_bow"])
        inputs["hazards_position"][~inputs["hazards_known"]] = np.nan
        expected = jax.device_get(decide(inputs))
        found = np.divide(pilot.decide(inputs), limits)
        np.testing.assert_allclose(found, np.divide([expected["thrust"], expected["moment"]], limits), atol=1e-4)
        np.testing.assert_allclose(inputs["memory"], expected["next_memory"], rtol=1e-3, atol=1e-2, equal_nan=False)


def test_the_safe_speed_and_heading_make_for_the_target_and_stop_short_of_a_hazard(tmp_path):
    seacordon.export("pursuit", tmp_path / "boat.onnx", scenario="cordon-3v1", overrides="autopilot=true")
    pilot = Simulated(tmp_path / "boat.onnx")
    west = np.float32([-1, 0])
    inputs = pilot.blank() | {"own_bow": west, "target_known": np.array(True), "target_position": 300 * west}
    assert pilot.session.run(["speed", "heading"], inputs) == pytest.approx([3, -np.pi / 2], abs=1e-4)
    inputs["hazards_known"][0], inputs["hazard_is_boat"][0], inputs["hazards_position"][0] = True, True, 8 * west
    assert pilot.session.run(["speed"], inputs)[0] < 0.5


def test_numpy_code_is_refused(tmp_path):
    with pytest.raises(InputError, match="only a controller written in JAX"):
        seacordon.export(lambda picture: np.zeros(2), tmp_path / "boat.onnx")
    assert not list(tmp_path.iterdir())
