"""An exported controller as a boat would run it, with NumPy and ONNX Runtime, and then sailed in the simulator.

python examples/aboard.py
"""

import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

import seacordon


class Pilot:
    """All that goes on the boat. It needs neither JAX nor seacordon."""

    def __init__(self, path):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options)
        self.forms = {
            entry.name: (entry.shape, bool if "bool" in entry.type else np.float32)
            for entry in self.session.get_inputs()
        }

    def blank(self):
        """Inputs for a boat that has just started and knows nothing."""
        return {name: np.zeros(*form) for name, form in self.forms.items()}

    def decide(self, inputs):
        """Call this every `step_s`, with `inputs` filled in from the sensors. It keeps the memory in them."""
        thrust, moment, inputs["memory"] = self.session.run(["thrust", "moment", "next_memory"], inputs)
        return thrust, moment


def reading(picture, name):
    """The input `own_u` is `picture.own.u`, and so on."""
    if hasattr(picture, name):
        return getattr(picture, name)
    group, field = name.split("_", 1)
    return getattr(getattr(picture, group), field)


class Simulated(Pilot):
    """The pilot as a controller, with the simulator's picture in place of sensors."""

    stages = {"safety": False, "compensator": "none"}  # the file has its own

    def init(self, key, setup):
        return self.blank()

    def act(self, inputs, picture):
        for name in inputs.keys() - {"memory"}:
            inputs[name][...] = reading(picture, name)
        return inputs, seacordon.Inputs(*self.decide(inputs))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        seacordon.export("learned", Path(folder) / "skiff.onnx")
        print(seacordon.run("encircle-6v2", Simulated(Path(folder) / "skiff.onnx")).verdict)
