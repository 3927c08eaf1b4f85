"""A learned inverse of a plant, with all that a restart needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from amn_control.checks import finite, one_of, positive
from amn_control.control.network.calibration import CALIBRATION
from amn_control.control.plants import INTERFACES
from amn_control.learning.learner import Learner
from amn_control.learning.model_file import PathLike, naming, read_model, write_model

QUANTITIES = ("position", "velocity", "acceleration")
TARGETS = ("command", "effort")


def input_names(joints: Sequence[str], extra: Sequence[str] = ()) -> list[str]:
    """The controller's signals, in order."""
    return [f"{joint}/{quantity}" for quantity in QUANTITIES for joint in joints] + list(extra)


@dataclass
class Model:
    """`learner` maps `inputs` to each joint's command beyond the nominal one, `delay` s earlier.

    A `target` of "effort" marks a model of measured effort or current, which cannot command.
    `calibration` has a value per joint for each name in CALIBRATION, or is empty.
    """

    joints: list[str]
    inputs: list[str]
    interface: str
    target: str
    delay: float
    learner: Learner
    calibration: dict[str, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.joints = [str(name) for name in self.joints]
        self.inputs = [str(name) for name in self.inputs]
        one_of("interface", self.interface, INTERFACES)
        one_of("target", self.target, TARGETS)
        self.delay = positive("delay", self.delay, or_zero=True)
        outputs, inputs = self.learner.outputs, self.learner.basis.inputs
        if len(set(self.joints)) != outputs or len(self.joints) != outputs:
            raise ValueError(f"joints must name each of the {outputs} outputs, not {self.joints}")
        if len(self.inputs) < inputs:
            raise ValueError(f"inputs must name each of the {inputs} inputs, not {self.inputs}")
        if self.calibration:
            given = self.calibration
            self.calibration = {name: finite(name, given[name], outputs) for name in CALIBRATION}

    def save(self, path: PathLike) -> None:
        header, arrays = self.learner.to_contents()
        names = ("joints", "inputs", "interface", "target", "delay")
        control = {name: getattr(self, name) for name in names}
        control["calibration"] = {name: row.tolist() for name, row in self.calibration.items()}
        write_model(path, {**header, "control": control}, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        header, arrays = read_model(path)
        with naming(path):
            if "control" not in header:
                raise ValueError("it holds a bare Learner, with no joints or interface")
            return cls(learner=Learner.from_contents(header, arrays), **header["control"])
