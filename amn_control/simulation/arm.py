"""An arm in MuJoCo, with what its URDF does not tell: friction, rotors, a payload, noise, delay."""

import math
from typing import Any

import mujoco
import numpy as np

from amn_control.control.references.excitation import multisine
from amn_control.control.settings.description import dynamics_only, joint_limits, moving_joints
from amn_control.control.settings.starting_gains import ROTOR_INERTIA, pid_gains
from amn_control.jit import compiled
from amn_control.simulation.plant import Plant
from amn_control.simulation.urdf import DEMO_ARM

INTERFACES = ("effort", "position", "velocity")
LONGEST_PHYSICS_STEP = 0.001  # s
IMMOVABLE = 1e12  # the inertia of a blocked joint

# Rows of the drives' table.
LIMIT, STIFFNESS, DAMPING, FRICTION, SETPOINT = range(5)


@compiled
def friction(velocity: float) -> float:
    """Return friction as a share of the effort limit.

    It is larger forwards, dips after breakaway, and grows faster than linearly.
    """
    dry = (0.024 if velocity > 0 else 0.018) * (1 + 0.4 * math.exp(-((velocity / 0.15) ** 2)))
    return dry * math.tanh(velocity / 0.03) + velocity * (0.012 + 0.006 * abs(velocity))


@compiled
def _drive(
    interface: int,
    drives: np.ndarray,
    command: np.ndarray,
    position: np.ndarray,
    velocity: np.ndarray,
    dt: float,
    torque: np.ndarray,
) -> None:
    for j in range(len(command)):
        limit, stiffness, damping = drives[LIMIT, j], drives[STIFFNESS, j], drives[DAMPING, j]
        motor = command[j]
        if interface == 1:
            motor = stiffness * (command[j] - position[j]) - damping * velocity[j]
        elif interface == 2:
            slack = limit / stiffness  # the drive's own anti-windup
            lead = min(max(drives[SETPOINT, j] + command[j] * dt - position[j], -slack), slack)
            drives[SETPOINT, j] = position[j] + lead
            motor = stiffness * lead + damping * (command[j] - velocity[j])
        torque[j] = min(max(motor, -limit), limit) - drives[FRICTION, j] * friction(velocity[j])


class Arm(Plant):
    """The demo arm, or any URDF's, starting at rest in the middle of its range.

    `joints` chooses which move, in the URDF's order. `payload` is in kg, by default 7% of the
    moving mass. `noise` scales the sensor noise. Lower `effort_limit` in place to saturate.
    """

    def __init__(
        self,
        interface: str = "effort",
        rate: float = 500.0,
        delay: int = 1,
        seed: int = 0,
        urdf: str | None = None,
        joints: list[str] | None = None,
        payload: float | None = None,
        noise: float = 1.0,
    ) -> None:
        if interface not in INTERFACES:
            raise ValueError(f"an arm's interface is one of {INTERFACES}, not {interface!r}")
        self.interface, self._interface = interface, INTERFACES.index(interface)
        urdf = urdf or DEMO_ARM.read_text("utf-8")
        joints = joints or list(moving_joints(urdf))
        limits = dict(zip(joints, joint_limits(urdf, joints), strict=True))
        self.urdf = dynamics_only(urdf, joints)
        model = self._model = mujoco.MjModel.from_xml_string(self.urdf)
        self.joints = [model.joint(j).name for j in range(model.njnt)]
        super().__init__(rate, delay, seed, np.outer([2e-5, 2e-3], [noise] * model.njnt))
        self._substeps = math.ceil(1 / rate / LONGEST_PHYSICS_STEP - 1e-9)
        self._dt = model.opt.timestep = 1 / rate / self._substeps
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT.value

        low, high = model.jnt_range.T
        self.home = (low + high) / 2
        self.reach = np.where(model.jnt_limited, np.minimum(1.0, 0.35 * (high - low)), 1.0)
        data = self._data = mujoco.MjData(model)
        self.position, self.velocity, self._torque = data.qpos, data.qvel, data.qfrc_applied
        self.position[:] = self.home

        limit = np.array([limits[joint].effort for joint in self.joints])
        if not np.isfinite(limit).all():
            raise ValueError("drives are sized by the URDF's <limit effort>; some joints lack it")
        self._rotors = ROTOR_INERTIA * limit
        model.dof_armature[:], model.dof_damping[:], model.dof_frictionloss[:] = self._rotors, 0, 0
        mass = self._mass_matrix()[None]
        stiffness, _, damping = pid_gains(mass, self._dt / 2)
        self._drives = np.array([limit, stiffness, damping, limit, self.home])
        self.effort_limit = self._drives[LIMIT]
        self.gains = {
            "effort": pid_gains(mass, (delay + 0.5) / rate),
            "position": np.outer([0.0, 6.0, 0.0], np.ones(model.njnt)),
            "velocity": np.outer([20.0, 0.0, 0.0], np.ones(model.njnt)),
        }[interface]
        self.add_payload(0.07 * model.body_mass.sum() if payload is None else payload)

    def measure(self) -> tuple[np.ndarray, np.ndarray]:
        noise = self._noise()
        return self.position + noise[0], self.velocity + noise[1]

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {"robot_description": self.urdf}

    def motion(self, seconds: float, seed: int = 0) -> np.ndarray:
        return multisine(self._times(seconds), self.home, self.home, self.reach, seed)

    def add_payload(self, mass: float) -> None:
        """Pick up a mass, in kg, a little off the last link's centre."""
        model = self._model
        model.body_mass[-1] += mass
        model.body_ipos[-1] += mass / model.body_mass[-1] * np.array([0.02, 0.01, 0.05])
        model.body_sameframe[-1] = 0
        mujoco.mj_setConst(model, mujoco.MjData(model))

    def block(self, joint: int | slice = slice(None)) -> None:
        """Stop one joint, or all, dead: a collision or an emergency stop."""
        self._model.dof_armature[joint] = IMMOVABLE
        self.velocity[joint] = 0

    def release(self) -> None:
        self._model.dof_armature[:] = self._rotors

    def move_joint(self, joint: int, distance: float) -> None:
        """Displace a joint at once, as if by hand."""
        self.position[joint] += distance
        self._drives[SETPOINT, joint] += distance

    def _advance(self, command: np.ndarray) -> None:
        q, v = self.position, self.velocity
        for _ in range(self._substeps):
            _drive(self._interface, self._drives, command, q, v, self._dt, self._torque)
            mujoco.mj_step(self._model, self._data)

    def _mass_matrix(self) -> np.ndarray:
        mujoco.mj_forward(self._model, self._data)
        matrix = np.empty((len(self.joints),) * 2)
        for row, unit in zip(matrix, np.eye(len(matrix)), strict=True):
            mujoco.mj_mulM(self._model, self._data, row, unit)
        return matrix
