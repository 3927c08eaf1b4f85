"""An arm with a cobot's drives, a gripper, and the jobs that such arms do."""

import math
from collections.abc import Mapping
from dataclasses import astuple
from typing import cast

import mujoco
import numpy as np

from amn_control.control.references.excitation import multisine
from amn_control.jit.records import Rows, column, dtype_of, rows_of
from amn_control.simulation.arm import Arm
from amn_control.simulation.drive_train import (
    SLIDER_TRAVELS,
    Drive,
    DriveState,
    advance,
    place_motor,
    preload,
)
from amn_control.simulation.pick_and_place import Job, pick_and_place
from amn_control.simulation.plant import Policy, follow

SOUND_DRIVE = Drive()
RATIOS = (121, 161, 101, 81, 111, 51, 91, 71)  # from the base outwards; longer arms start again
PHASE_STEP = 2.4  # rad between neighbours' transmission errors
# kg m^2 per N m of effort limit, on the link's side of the gear. It also keeps the resonance of a
# very light link below what the physics step can follow.
FLANGE_INERTIA = 2.5e-4

PART_SHARE = 0.1  # of the moving mass
GRIP_OFFSET = (0.0, 0.02, 0.06)  # m from the last link's centre of mass to the part's
GRIP_SECONDS = 0.1  # s over which the part's weight passes to or from the tool
CONTOUR_REACH = 0.2  # share of a sweep's reach
CONTOUR_PACE = 0.25  # share of a sweep's frequencies

# How the PID is tuned. Latency is the time from a motion to the torque that answers it.
DAMPING_PHASE = 0.85  # rad that latency may cost at the crossover of the rotor alone
STIFFNESS_PHASE = 0.2  # rad that it may cost at the corner p / d
DAMPING_RATIO = 0.55  # of the whole arm, with the part
GEAR_SHARE = 0.45  # of the gear's stiffness; p acts across the gear, so it must be the softer
RESET_SHARE = 0.4  # the corner i / p over the corner p / d
SERVO_PHASE = 0.5  # rad that latency and a servo's lag may cost at the crossover around it


class GearedArm(Arm):
    """An `Arm` whose links hang on elastic gears, and which can pick up a part.

    `drive` is in every joint but those that `odd_drives` names. `part` is in kg, by default 10% of
    the moving mass, and comes on top of `payload`. `seed` draws only the sensors' noise.

    `position` and `velocity` are the links'. `measure` gives each link's encoder and each motor's
    speed.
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
        part: float | None = None,
        drive: Drive = SOUND_DRIVE,
        odd_drives: Mapping[str, Drive] | None = None,
    ) -> None:
        super().__init__(interface, rate, delay, seed, urdf, joints, payload, noise)
        model, count, odd_drives = self._model, len(self.joints), odd_drives or {}
        if unknown := sorted(set(odd_drives) - set(self.joints)):
            raise ValueError(f"odd_drives names {unknown}, but the joints are {self.joints}")
        self.part = float(PART_SHARE * model.body_mass.sum() if part is None else part)
        if not 0 <= self.part < math.inf:
            raise ValueError(f"a part's mass is finite and not negative, not {part}")
        self._holding, self._carried = False, 0.0
        self._grip_point = model.body_ipos[-1] + GRIP_OFFSET
        self._scratch = mujoco.MjData(model)
        model.dof_armature[:] = self._rotors = FLANGE_INERTIA * self.effort_limit

        drives = [odd_drives.get(joint, drive) for joint in self.joints]
        table = np.array([astuple(each) for each in drives], (np.record, dtype_of(Drive)))
        self._constants = cast(Rows[Drive], table)
        self.states = rows_of(DriveState, count)
        self._sliders = np.zeros((count, len(SLIDER_TRAVELS)))
        self._encoder_step = self._per_joint("encoder_step")
        self._sensed_speed = column(self.states, lambda state: state.sensed_speed)
        self.gains = self._tuned_gains((delay + 0.5) / rate)

        mujoco.mj_forward(model, self._data)
        for j, state in enumerate(self.states):
            state.rated, state.ratio = self.effort_limit[j], RATIOS[j % len(RATIOS)]
            state.phase = PHASE_STEP * j
            preload(drives[j], state, self.home[j], self._data.qfrc_bias[j] / state.rated)

    def measure(self) -> tuple[np.ndarray, np.ndarray]:
        noise, step = self._noise(), self._encoder_step
        return step * np.rint((self.position + noise[0]) / step), self._sensed_speed + noise[1]

    def contour(self, seconds: float, seed: int = 0) -> np.ndarray:
        """Return a small, slow reference, as in welding or gluing, from and to the start."""
        reach = CONTOUR_REACH * self.reach
        return multisine(self._times(seconds), self.home, self.home, reach, seed, CONTOUR_PACE)

    def pick_and_place(self, seconds: float, seed: int = 0) -> Job:
        """Return moves between stations, and when to `hold` the part. `work` runs them."""
        return pick_and_place(self._times(seconds), self.home, self.reach, seed)

    def hold(self, holding: bool) -> None:
        """Start to pick up the part, or to put it down."""
        self._holding = bool(holding)

    def move_joint(self, joint: int, distance: float) -> None:
        self.position[joint] += distance
        place_motor(self._constants[joint], self.states[joint], self.position[joint])

    def _advance(self, command: np.ndarray) -> None:
        wanted = self.part if self._holding else 0.0
        if self._carried != wanted:
            most = self.part / (GRIP_SECONDS * self.rate)
            self._carry(min(max(wanted, self._carried - most), self._carried + most))
        drives = self._interface, self._constants, self.states, self._sliders, self.effort_limit
        for _ in range(self._substeps):
            advance(*drives, command, self.position, self.velocity, self._dt, self._torque)
            mujoco.mj_step(self._model, self._data)

    def _carry(self, mass: float) -> None:
        """Have this much of the part at the grip point. Its own rotary inertia is left out."""
        model, added, self._carried = self._model, mass - self._carried, mass
        model.body_mass[-1] += added
        centre = model.body_ipos[-1]
        centre += added / model.body_mass[-1] * (self._grip_point - centre)
        mujoco.mj_setConst(model, self._scratch)

    def _per_joint(self, constant: str) -> np.ndarray:
        return column(self._constants, lambda drive: getattr(drive, constant)).copy()

    def _tuned_gains(self, delay: float) -> np.ndarray:
        size, none = self.effort_limit, np.zeros(len(self.joints))
        latency = delay + self._per_joint("motor_lag") + self._per_joint("speed_lag")
        rotor = size * self._per_joint("rotor")
        self._carry(self.part)
        inertia = rotor + self._mass_matrix().diagonal()
        self._carry(0.0)

        speed_loop_lag = latency + inertia / (size * self._per_joint("speed_gain"))
        if self.interface == "velocity":
            return np.array([SERVO_PHASE / speed_loop_lag, none, none])
        if self.interface == "position":
            position_loop_lag = speed_loop_lag + 1 / self._per_joint("position_gain")
            return np.array([none, SERVO_PHASE / position_loop_lag, none])
        # Above the gear's resonance, d has only the rotor to push against. And if it comes
        # late, it feeds that resonance.
        gear = size * self._per_joint("soft_stiffness")
        d = DAMPING_PHASE * rotor / latency / np.hypot(1, np.sqrt(gear / rotor) * latency)
        p = np.minimum(STIFFNESS_PHASE * d / latency, (d / (2 * DAMPING_RATIO)) ** 2 / inertia)
        p = np.minimum(p, GEAR_SHARE * gear)
        return np.array([p, RESET_SHARE * p * p / d, d])


def work(arm: GearedArm, policy: Policy, job: Job) -> np.ndarray:
    """As `follow`, and pick up or put down the part when the job says so."""
    handovers = np.flatnonzero(np.diff(job.holding)) + 1
    errors = []
    for start, stretch in zip([0, *handovers], np.split(job.reference, handovers), strict=True):
        arm.hold(job.holding[start])
        errors.append(follow(arm, policy, stretch))
    return np.concatenate(errors)
