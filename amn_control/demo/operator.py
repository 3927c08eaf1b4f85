"""Drives a controller through its topics and services, as a user would."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from tqdm import tqdm
from trajectory_msgs.msg import JointTrajectory

from amn_control.demo.link import PlantLink
from amn_control.ros.messages.waypoints import trajectory_message
from amn_control.simulation.plant import rms

WAYPOINT_SPACING = 0.1  # s
LEAD_IN = 0.5  # s between sending a trajectory and its start
START_PATIENCE = 300.0  # s
LONGEST_SILENCE = 10.0  # s


def _progress(label: str, **options: Any) -> tqdm:
    """Return a bar on a terminal. Elsewhere, as under `ros2 launch`, print the label once."""
    bar = tqdm(desc=label, disable=None, **options)
    if bar.disable:
        print(label, flush=True)
    return bar


class Operator:
    """Sends trajectories and parameters to `amn_controller`, while keeping the plant running."""

    def __init__(self, link: PlantLink, alive: Callable[[], bool] = lambda: True) -> None:
        self.link, self._alive = link, alive
        node = link.node
        self._trajectories = node.create_publisher(
            JointTrajectory, "amn_controller/joint_trajectory", 1
        )
        self._parameters: Any = node.create_client(SetParameters, "amn_controller/set_parameters")
        self._deadline = time.monotonic() + START_PATIENCE

    def wait_for_controller(self) -> None:
        label = "Starting the controller (the first start compiles it)"
        with _progress(label, bar_format="{desc}: {elapsed}") as bar:
            while not (
                self._step()
                and self._parameters.service_is_ready()
                and self._trajectories.get_subscription_count()
            ):
                bar.update()

    def set(self, values: dict[str, bool]) -> None:
        messages = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        future = self._parameters.call_async(SetParameters.Request(parameters=messages))
        deadline = time.monotonic() + LONGEST_SILENCE
        while not future.done():
            self._step()
            if time.monotonic() > deadline:
                raise TimeoutError("the controller's parameter service does not answer")
        for result in future.result().results:
            if not result.successful:
                raise ValueError(f"the controller refused a parameter: {result.reason}")

    def rest(self, seconds: float) -> None:
        for _ in range(round(seconds * self.link.plant.rate)):
            self._step()

    def track(self, motion: np.ndarray, label: str) -> np.ndarray:
        """Have the plant follow a motion, (steps, 3, joints); return the true errors."""
        plant = self.link.plant
        stride = round(WAYPOINT_SPACING * plant.rate)
        steps = np.union1d(np.arange(0, len(motion), stride), [len(motion) - 1])
        start = self.link.stamp + round(LEAD_IN * plant.rate) / plant.rate
        message = trajectory_message(plant.joints, start, steps / plant.rate, motion[steps])
        self._trajectories.publish(message)
        self.rest(LEAD_IN)
        errors = motion[:, 0].copy()
        layout = "{desc:<24}{percentage:3.0f}%|{bar:30}| {elapsed}{postfix}"
        bar = _progress(label, iterable=errors, bar_format=layout)
        for k, error in enumerate(bar):
            error -= plant.position
            self._step()
            if k % stride == 0:
                recent = errors[max(0, k - 20 * stride) : k + 1]
                bar.set_postfix_str(f"error {1e3 * rms(recent):.2f} mrad", refresh=False)
        return errors

    def _step(self) -> bool:
        answered = self.link.exchange()
        if answered:
            self._deadline = time.monotonic() + LONGEST_SILENCE
        elif not self._alive() or time.monotonic() > self._deadline:
            raise TimeoutError("the controller sends no commands")
        return answered
