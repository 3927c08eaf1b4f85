"""The whole node over DDS, beside an rclpy node that only echoes the state.

A seven-joint arm runs in real time under amn_controller and its guard, learning all along.
Each state also goes to the echo node, half a period later. Latency runs from just before a state
is published until DDS receives the answer. Linux only.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
import yaml
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool, Trigger

from amn_control.ros.internals import UNSERVED, take
from amn_control.ros.messages.waypoints import set_seconds
from amn_control.simulation.arm import Arm
from amn_control.simulation.isolation import local_only_environment
from amn_control.simulation.urdf import chain

ECHO = """
import rclpy
from rclpy.signals import SignalHandlerOptions
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
node = rclpy.create_node("echo")
publisher = node.create_publisher(Float64MultiArray, "echo/commands", 10)
answer = lambda state: publisher.publish(Float64MultiArray(data=state.position))
node.create_subscription(JointState, "echo/states", answer, qos_profile_sensor_data)
rclpy.spin(node)
"""
NAMESPACE = ["--ros-args", "-r", f"__ns:=/bench_{os.getpid()}"]


class Contender:
    """A process that answers states, and the times of both."""

    def __init__(self, node: Any, process: subprocess.Popen, states: str, commands: str) -> None:
        self.process, self.command = process, None
        self._states = node.create_publisher(JointState, states, 10)
        self._commands = node.create_subscription(
            Float64MultiArray, commands, id, 1000, callback_group=UNSERVED
        )
        self.restart()

    def restart(self) -> None:
        self.sent: list[int] = []
        self.answered: list[int] = []
        self._cpu_before = self._cpu()

    def send(self, state: JointState) -> None:
        self.sent.append(time.time_ns())
        self._states.publish(state)

    def collect(self) -> None:
        for arrived, _, message, _ in take(self._commands):
            self.command = message.data
            self.answered.append(arrived)

    def figures(self) -> dict[str, float]:
        """Times are in µs. A state's latency runs to the first command after it."""
        sent = np.array([moment for moment in self.sent if moment < self.answered[-1]])
        latency = (np.array(self.answered)[np.searchsorted(self.answered, sent)] - sent) / 1e3
        return {
            "CPU per message": (self._cpu() - self._cpu_before) / len(self.sent) / 1e3,
            "latency p50": np.median(latency),
            "latency p99": np.percentile(latency, 99),
            "worst latency": latency.max(),
        }

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def _cpu(self) -> int:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads)


@contextmanager
def running(*program: str, options: tuple[str, ...] = ()) -> Iterator[subprocess.Popen]:
    quiet = ("--log-level", "warn")
    with subprocess.Popen([sys.executable, *program, *NAMESPACE, *quiet, *options]) as process:
        try:
            yield process
        finally:
            process.terminate()


class Bench:
    def __init__(self, stack: ExitStack, folder: Path, rate: float, options: Any) -> None:
        self.node = rclpy.create_node("bench")
        stack.callback(self.node.destroy_node)
        self.arm = Arm(rate=rate, urdf=chain(7))
        self.arm.gains = Arm(rate=rate, urdf=chain(7), delay=4).gains  # real time has jitter
        self._state = JointState(name=self.arm.joints)
        self._stack, self._epoch, self.guarded = stack, time.time(), not options.no_guard
        self._clock = self.node.create_publisher(Clock, "/clock", 1) if options.sim_time else None
        self._resume = self.node.create_client(Trigger, "amn_controller/resume")
        self._excite = self.node.create_client(SetBool, "amn_controller/excite")
        file = folder / "parameters.yaml"
        values = self.arm.parameters() | {"model.path": str(folder / "model.npz")}
        values |= {"guard.required": self.guarded, "use_sim_time": options.sim_time}
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
        started = time.monotonic()
        program = running("-m", "amn_control.ros.node.main", options=("--params-file", str(file)))
        self.ours = self._contender(program, "joint_states", "amn_controller/commands")
        self.contenders = [self.ours]
        if self.guarded:
            stack.enter_context(running("-m", "amn_control.ros.guard.main"))
        while self.ours.command is None:
            if self.ours.process.poll() is not None:
                sys.exit("the controller did not start")
            self.run(0.01)
        self.start_time = time.monotonic() - started

    def add_echo(self) -> Contender:
        self.contenders.append(self._contender(running("-c", ECHO), "echo/states", "echo/commands"))
        return self.contenders[-1]

    def measure(self, seconds: float, *events: Callable[[], Any]) -> None:
        """Warm up, then run with the events spread evenly."""
        self.run(4)
        for contender in self.contenders:
            contender.restart()
        for event in (*events, lambda: None):
            self.run(seconds / (len(events) + 1))
            event()

    def run(self, seconds: float) -> None:
        arm, state, due = self.arm, self._state, time.monotonic()
        for _ in range(round(seconds * arm.rate)):
            state.position, state.velocity = (row.tolist() for row in arm.measure())
            set_seconds(state.header.stamp, self._epoch + arm.time)
            if self._clock:
                self._clock.publish(Clock(clock=state.header.stamp))
            for contender in self.contenders:
                contender.send(state)
                # A plant that was held up does not catch up in a burst.
                due = max(due + 1 / arm.rate / len(self.contenders), time.monotonic())
                time.sleep(max(due - time.monotonic(), 0))
                contender.collect()
            arm.step(self.ours.command)
            if arm.steps % (2 * arm.rate) == 0 and np.abs(arm.velocity).max() < 0.02:
                self._resume.call_async(Trigger.Request())  # a busy machine may have stopped it
                self._excite.call_async(SetBool.Request(data=True))

    def _contender(self, program: Any, states: str, commands: str) -> Contender:
        return Contender(self.node, self._stack.enter_context(program), states, commands)


def beside_echo(bench: Bench, seconds: float) -> None:
    echo = bench.add_echo()
    bench.measure(seconds)
    ours, peer = bench.ours.figures(), echo.figures()
    print(f"{'500 Hz, µs':<18}{'amn_controller':>15}{'echo node':>11}{'echo / ours':>13}")
    for name in ours:
        print(f"{name:<18}{ours[name]:>15.0f}{peer[name]:>11.0f}{peer[name] / ours[name]:>13.2f}")
    if bench.guarded:
        slowest = max(freeze(bench) for _ in range(3))
        print(
            f"longest of three take-overs, from the last command to the guard's: {slowest:.0f} ms"
        )


def freeze(bench: Bench) -> float:
    """Freeze the controller for a moment, and return the longest wait for a command, in ms."""
    bench.ours.restart()
    for number in (signal.SIGSTOP, signal.SIGCONT):
        bench.run(0.3)
        bench.ours.process.send_signal(number)
    gaps = np.diff([*bench.ours.answered, time.time_ns()])
    bench.run(0.3)
    return gaps.max() / 1e6


def one_kilohertz(bench: Bench, seconds: float) -> None:
    print(f"second start, with a saved model, to the first command: {bench.start_time:.2f} s")
    save = bench.node.create_client(Trigger, "amn_controller/save_model")
    change = bench.node.create_client(SetParameters, "amn_controller/set_parameters")
    gain = Parameter("gains.joint1.d", value=1.05 * bench.arm.gains[2, 0].item())
    calls = []
    bench.measure(
        seconds,
        lambda: calls.append(save.call_async(Trigger.Request())),
        lambda: calls.append(
            change.call_async(SetParameters.Request(parameters=[gain.to_parameter_msg()]))
        ),
    )
    ours, figures = bench.ours, bench.ours.figures()
    print(
        f"1 kHz for {seconds:g} s, with a save and a parameter change: "
        f"{len(ours.answered) / len(ours.sent):.2%} answered, p99 {figures['latency p99']:.0f} µs, "
        f"worst {figures['worst latency']:.0f} µs, peak memory {ours.peak_megabytes():.0f} MB"
    )
    for call in calls:
        rclpy.spin_until_future_complete(bench.node, call, timeout_sec=10)
    if not (calls[0].result().success and calls[1].result().results[0].successful):
        sys.exit("the save or the parameter change failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="at 1 kHz; half that at 500 Hz")
    parser.add_argument("--no-guard", action="store_true")
    parser.add_argument("--sim-time", action="store_true", help="with a /clock tick for each state")
    args = parser.parse_args()
    os.environ.update(local_only_environment())
    rclpy.init(args=NAMESPACE)
    with tempfile.TemporaryDirectory() as folder:
        for part, rate, share in ((beside_echo, 500, 0.5), (one_kilohertz, 1000, 1)):
            with ExitStack() as stack:
                part(Bench(stack, Path(folder), rate, args), share * args.seconds)


if __name__ == "__main__":
    main()
