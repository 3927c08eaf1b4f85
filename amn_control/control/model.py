"""A learned inverse of a plant, with all that a restart needs."""

from dataclasses import dataclass, field

import numpy as np

from amn_control.checks import finite, one_of, positive
from amn_control.control.network.calibration import CALIBRATION
from amn_control.control.network.signals import RIPPLES, input_names
from amn_control.control.plants import INTERFACES
from amn_control.learning.learner import Learner
from amn_control.learning.model_file import PathLike, naming, read_model, write_model

__all__ = ["Model", "input_names"]

TARGETS = ("command", "effort")
_SINCE_FORMAT_2 = ("load_unit", "usual_plain")


@dataclass
class Model:
    """`learner` maps `inputs` to each joint's command beyond the nominal one, `delay` s earlier.

    A `target` of "effort" marks a model of measured effort or current, which cannot command.
    `calibration` has a value per joint for each name in CALIBRATION, or is empty. The rest is what
    the controller found: each joint's ripple frequencies, the direction against gravity, and the
    mass at each branch's tool. `described` says that its rigid body is a URDF's.
    """

    joints: list[str]
    inputs: list[str]
    interface: str
    target: str
    delay: float
    learner: Learner
    calibration: dict[str, np.ndarray] = field(default_factory=dict)
    ripples: list[list[float]] = field(default_factory=list)
    up: list[float] = field(default_factory=lambda: [0.0, 0.0, 1.0])
    payloads: list[float] = field(default_factory=list)
    described: bool = False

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
            given = dict.fromkeys(_SINCE_FORMAT_2, np.zeros(outputs)) | self.calibration
            self.calibration = {name: finite(name, given[name], outputs) for name in CALIBRATION}
        if self.ripples:
            self.ripples = finite("ripples", self.ripples, outputs, RIPPLES).tolist()
        self.payloads = finite("payloads", self.payloads, None).tolist()
        if abs(np.linalg.norm(finite("up", self.up, 3)) - 1) > 1e-6:
            raise ValueError(f"up must be a unit vector, not {self.up}")

    def save(self, path: PathLike) -> None:
        header, arrays = self.learner.to_contents()
        names = (
            "joints",
            "inputs",
            "interface",
            "target",
            "delay",
            "ripples",
            "up",
            "payloads",
            "described",
        )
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
