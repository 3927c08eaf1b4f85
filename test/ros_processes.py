"""Real controller and guard processes around a simulated plant, on this machine only."""

import itertools
import multiprocessing
import os
import pkgutil
import signal
import time
from pathlib import Path

import numpy as np
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import TwistStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray
from std_srvs.srv import Trigger

from amn_control.control.controller import Controller
from amn_control.ros.internals import UNSERVED, Inbox
from amn_control.ros.messages.waypoints import set_seconds, trajectory_message
from amn_control.simulation.arm import Arm
from amn_control.simulation.isolation import local_only_environment
from amn_control.simulation.mobile_base import MobileBase
from amn_control.simulation.plant import follow
from amn_control.simulation.tank import Tank

ARMS = ("effort", "position", "velocity")
INTERFACES = (*ARMS, "twist", "process")
PATIENCE = 20.0  # s for anything that must happen
START_PATIENCE = 300.0  # s; the first start compiles
EPOCH = 100.0  # s, the first stamp
SILENCE = 0.4  # s without an answer that mean there is none
GOAL_COUNTS = ("accepted", "rejected")
_rigs = itertools.count()
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["ros_nursery", "ros_processes"])


def _run(*arguments):
    pkgutil.resolve_name("ros_nursery:run")(*arguments)  # this process need not warm up too


class Process:
    """One of the nursery's programs."""

    def __init__(self, program, arguments, log):
        self._process = _forks.Process(
            target=_run, args=(program, arguments, dict(os.environ), log)
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds=START_PATIENCE):
        self._process.join(seconds)
        assert self.poll() is not None
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)

    def kill(self):
        self._process.kill()
        self.wait()

    def freeze(self):
        self.send_signal(signal.SIGSTOP)
        threads = Path(f"/proc/{self.pid}/task")
        while not all("\tT" in status.read_text() for status in threads.glob("*/status")):
            time.sleep(0.001)

    def thaw(self):
        self.send_signal(signal.SIGCONT)

    def cpu_seconds(self):
        threads = Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        return 1e-9 * sum(int(thread.read_text().split()[0]) for thread in threads)

    def megabytes(self):
        return (
            int(Path(f"/proc/{self.pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024
        )


def make_plant(interface, **options):
    if interface in ARMS:
        return Arm(interface, joints=["waist", "shoulder", "elbow"], **options)
    return MobileBase() if interface == "twist" else Tank()


def train(interface, path):
    """Save a model that has learned the plant, without ROS."""
    plant = make_plant(interface)
    controller = Controller.from_parameters(plant.parameters())
    follow(plant, controller.step, plant.motion({"process": 300}.get(interface, 40), seed=5))
    controller.snapshot().save(path)
    return path


class Rig:
    """The plant's side of the topics. It steps in simulated time, so a busy machine only slows it.

    Keyword arguments are the controller's parameters, with `__` for a dot.
    """

    def __init__(self, plant, folder, **parameters):
        os.environ.update(local_only_environment(), ROS_DOMAIN_ID=str(40 + os.getpid() % 40))
        self.plant, self.folder, self.epoch = plant, folder, EPOCH
        self.parameters = plant.parameters() | {"use_sim_time": True}
        self.parameters |= {name.replace("__", "."): value for name, value in parameters.items()}
        self.commands, self.status, self.processes, self.goals = [], {}, [], 0
        space = f"/rig_{os.getpid()}_{next(_rigs)}"
        remaps = (f"__ns:={space}", f"/clock:={space}/clock", f"/diagnostics:={space}/diagnostics")
        self._arguments = ["--ros-args", *(word for remap in remaps for word in ("-r", remap))]
        self._context = rclpy.Context()
        self._context.init(self._arguments, initialize_logging=False)
        self.node = rclpy.create_node("rig", context=self._context, start_parameter_services=False)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._publishers, self._clients, self._futures, self._subscriptions = {}, {}, [], []
        self.state_topic, self.command_topic, self.reference_topic, self.command_type = {
            "twist": ("odom", "amn_controller/cmd_vel", "cmd_vel", TwistStamped),
            "process": (
                *(f"amn_controller/{name}" for name in ("measurement", "output", "setpoint")),
                Float64,
            ),
        }.get(
            plant.interface,
            (
                "joint_states",
                "amn_controller/commands",
                "amn_controller/reference",
                Float64MultiArray,
            ),
        )
        self.driver = self.listen(self.command_type, self.command_topic, self._on_command)
        self.listen(DiagnosticArray, "diagnostics", self._on_diagnostics)

    def close(self):
        # A killed peer can break our shared-memory port, which Fast DDS cannot both mend and close.
        try:
            self.node.destroy_node()
            self._context.shutdown()
        finally:
            for process in self.processes:
                process.kill()
        print(self.log())

    # Processes

    def spawn(self, program, *options):
        self.processes.append(Process(program, [*self._arguments, *options], self.folder / "log"))
        return self.processes[-1]

    def spawn_controller(self, program="controller"):
        file = self.folder / "parameters.yaml"
        given = {name: value for name, value in self.parameters.items() if value is not None}
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": given}}))
        self.status.pop("amn_controller", None)
        self._clients, self.goals = {}, 0
        self.controller = self.spawn(program, "--params-file", str(file))
        return self.controller

    def start(self, guard=False, program="controller", answered=True):
        """Start the processes, and repeat the first state until it is answered."""
        self.parameters.setdefault("guard.required", guard)
        self.spawn_controller(program)
        if guard:
            self.guard = self.spawn("guard")
        # Discovery is per topic, and a lock-step run can be over before it is.
        topics = [(Clock, "clock"), (type(self.state_message()), self.state_topic)]
        topics = [self.publisher(*topic) for topic in topics[: 1 + answered]]
        self.wait(lambda: self.says() or self.controller.poll() is not None, START_PATIENCE)
        assert self.controller.poll() is None
        for topic in topics:
            self.wait(lambda topic=topic: topic.get_subscription_count() >= 1 + guard)
        if answered:
            self.greet()
        elif guard:
            self.wait(lambda: self.value("guard") == "watching")
        return self

    def greet(self):
        self.commands.clear()

        def answered():
            if self.plant.interface == "twist":
                self.send_reference(np.zeros((3, 2)))
            self.send_state()
            return self.spin(0.05, lambda: self.commands)

        self.wait(answered)
        self.drain()

    def log(self):
        file = self.folder / "log"
        return file.read_text() if file.exists() else ""

    # Waiting

    def spin(self, seconds, done=lambda: False):
        deadline = time.monotonic() + seconds
        while not (result := done()) and (left := deadline - time.monotonic()) > 0:
            self._futures = [future for future in self._futures if not future.done()]
            if self._futures:
                self._executor.spin_once(0.0)
            self._inbox.wait(min(left, 0.002 if self._futures else 0.01))
            for _, callback, message, _ in self._inbox.take():
                callback(message)
        return result

    def wait(self, done, patience=PATIENCE):
        result = self.spin(patience, done)
        assert result, f"waited in vain; diagnostics say {self.says()!r}"
        return result

    def drain(self):
        """Take in any answers that are still on their way."""
        while self.answered(0.05):
            pass

    def answered(self, patience):
        before = len(self.commands)
        return self.spin(patience, lambda: len(self.commands) > before)

    # Topics

    @property
    def stamp(self):
        return self.epoch + self.plant.time

    def listen(self, kind, topic, callback):
        made = self.node.create_subscription(kind, topic, callback, 1000, callback_group=UNSERVED)
        self._subscriptions.append(made)
        self._inbox = Inbox(self.node, self._subscriptions)
        return made

    def unplug_driver(self):
        self._subscriptions.remove(self.driver)
        self._inbox = Inbox(self.node, self._subscriptions)
        self.node.destroy_subscription(self.driver)

    def plug_driver(self):
        self.driver = self.listen(self.command_type, self.command_topic, self._on_command)

    def count_voices(self):
        """Return a function that says how often the commands' publisher has changed since now."""
        heard = []
        subscription = self.node.create_subscription(
            self.command_type, self.command_topic, lambda _, info: heard.append(info), 10_000
        )
        publishers = self.driver.get_publisher_count()
        self.wait(lambda: subscription.get_publisher_count() >= publishers)
        self.drain()
        before = len(self.commands)

        def changes():
            self.drain()
            deadline = time.monotonic() + PATIENCE
            while len(heard) < len(self.commands) - before and time.monotonic() < deadline:
                self._executor.spin_once(0.01)
            heard.sort(key=lambda info: info["source_timestamp"])
            numbers = [info["publication_sequence_number"] for info in heard]
            return np.count_nonzero(np.diff(numbers) != 1)

        return changes

    def publisher(self, kind, topic):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(kind, topic, 1000)
        return self._publishers[topic]

    def publish(self, topic, message):
        """The first message on a topic waits for a subscriber."""
        if topic not in self._publishers:
            self.wait(self.publisher(type(message), topic).get_subscription_count)
            self.spin(0.05)
        self._publishers[topic].publish(message)

    def stamped(self, message):
        set_seconds(message.header.stamp, self.stamp)
        return message

    def tick(self):
        clock = Clock()
        set_seconds(clock.clock, self.stamp)
        self.publisher(Clock, "clock").publish(clock)

    def state_message(self):
        position, velocity = self.plant.measure()
        if self.plant.interface == "process":
            return Float64(data=position.item())
        if self.plant.interface == "twist":
            message = Odometry()
            message.twist.twist.linear.x, message.twist.twist.angular.z = position.tolist()
            return self.stamped(message)
        rows = {"position": position.tolist(), "velocity": velocity.tolist()}
        return self.stamped(JointState(name=list(self.plant.joints), **rows))

    def send_state(self, change=lambda message: [message]):
        self.tick()
        for message in change(self.state_message()):
            self.publish(self.state_topic, message)

    def as_command(self, values):
        if self.plant.interface == "twist":
            message = self.stamped(TwistStamped())
            message.twist.linear.x, message.twist.angular.z = map(float, values)
            return message
        if self.plant.interface == "process":
            return Float64(data=float(values[0]))
        return Float64MultiArray(data=[float(value) for value in values])

    def send_reference(self, rows):
        if self.plant.interface in ARMS:
            position, velocity = rows[:2].tolist()
            message = JointState(name=self.plant.joints, position=position, velocity=velocity)
            self.publish(self.reference_topic, self.stamped(message))
        else:
            self.publish(self.reference_topic, self.as_command(rows[0]))
            if not rows[0].any():  # a base's stop is answered at once, out of step
                self.drain()

    def send_goal(self, times, states, start=0.0):
        """Publish a trajectory through states, (points, rows, joints)."""
        message = trajectory_message(self.plant.joints, start, np.array(times), np.array(states))
        self.publish("amn_controller/joint_trajectory", message)

    def start_goal(self, times, states, start=0.0):
        """Send a goal, and return once the node has taken it or rejected it."""
        self.send_goal(times, states, start)
        before = self.goals
        self.wait(lambda: sum(int(self.value(f"goals {v}")) for v in GOAL_COUNTS) > before)
        self.goals += 1

    # Stepping

    def exchange(self, patience=PATIENCE, **options):
        """Send a state, wait for an answer and step. Return the answer, or None."""
        self.send_state(**options)
        answered = self.answered(patience)
        assert answered or patience < PATIENCE, f"no answer; diagnostics say {self.says()!r}"
        self.plant.step(self.commands[-1] if self.commands else None)
        return self.commands[-1] if answered else None

    def follow(self, reference, **options):
        """Stream the reference, and return the true error at each step."""
        errors = []
        for rows in reference:
            errors.append(rows[0] - self.plant.position)
            self.send_reference(rows)
            self.exchange(**options)
        return np.array(errors)

    def run(self, seconds, **options):
        """Answer after answer, with no reference. Return the true positions."""
        steps = range(round(seconds * self.plant.rate))
        return np.array([(self.exchange(**options), self.plant.position.copy())[1] for _ in steps])

    def run_until(self, done, seconds=30, **options):
        """Step until something has happened, within this much simulated time."""
        end = self.plant.time + seconds
        while not done():
            assert self.plant.time < end, f"ran in vain; diagnostics say {self.says()!r}"
            self.exchange(**options)

    def run_out(self, seconds):
        """Step on, without waiting once all have fallen silent."""
        unanswered = 0
        for _ in range(round(seconds * self.plant.rate)):
            if unanswered > 1:
                self.plant.step(None)
            else:
                unanswered = unanswered + 1 if self.exchange(SILENCE) is None else 0

    def silent(self, seconds=0.1):
        """Send states for longer than any time-out, and say whether none was answered."""
        self.drain()
        before = len(self.commands)
        for _ in range(round(seconds * self.plant.rate)):
            self.exchange(1 / self.plant.rate)
        self.exchange(SILENCE)
        return len(self.commands) == before

    def get_moving(self):
        """Follow a motion up to its fastest moment, and return the rest of it."""
        seconds = {"process": 60, "twist": 12}.get(self.plant.interface, 4)
        motion = self.plant.motion(seconds, seed=1)
        speed = motion[: len(motion) // 2, 0 if self.plant.interface == "twist" else 1]
        fastest = np.abs(speed).sum(axis=1).argmax()
        self.follow(motion[:fastest])
        self.drain()
        return motion[fastest:]

    def coast(self, seconds):
        """Let time pass with no states, and no commands."""
        for _ in range(round(seconds * self.plant.rate)):
            self.plant.step(self.commands[-1])
        self.tick()

    def black_out(self, timeout, send=None):
        """Let time pass without new states until a blind command comes, and play out the rest.

        Return the highest speed on the way. `send` replaces the clock's tick.
        """
        self.drain()
        start, speeds = self.plant.time, [self.speed()]
        while True:
            self.plant.step(self.commands[-1])
            speeds.append(self.speed())
            (send or self.tick)()
            if self.plant.time - start <= timeout:
                self.spin(0.001)
            elif self.answered(SILENCE):
                return max(*speeds, self.play_out(send=send))
            assert self.plant.time - start < 2 * timeout, "no stop command came"

    def play_out(self, over=lambda: False, send=None):
        """Give each blind command one period, until they end. Return the highest speed."""
        speeds, before = [self.speed()], -1
        while len(self.commands) > before:
            before = len(self.commands)
            self.plant.step(self.commands[-1])
            speeds.append(self.speed())
            (send or self.tick)()
            self.spin(SILENCE, lambda before=before: len(self.commands) > before or over())
            assert len(speeds) < 5 * self.plant.rate, "the stop command never rests"
        self.drain()
        return max(speeds)

    def speed(self):
        return np.abs(getattr(self.plant, "velocity", 0.0)).max()

    # Services and diagnostics

    def request(self, name, kind=Trigger, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, f"amn_controller/{name}")
            self.wait(self._clients[name].service_is_ready)
        return self.expect(self._clients[name].call_async(kind.Request(**fields)))

    def expect(self, future):
        """Have `spin` serve this future."""
        self._futures.append(future)
        return future

    def call(self, name, kind=Trigger, **fields):
        future = self.request(name, kind, **fields)
        self.wait(future.done, START_PATIENCE)
        return future.result()

    def request_transition(self, label):
        return self.request("change_state", ChangeState, transition=Transition(label=label))

    def transition(self, label):
        future = self.request_transition(label)
        self.wait(future.done, START_PATIENCE)
        return future.result().success

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call("set_parameters", SetParameters, parameters=parameters).results[0]

    def says(self, node="amn_controller"):
        return self.status[node].message if node in self.status else ""

    def await_error(self, text):
        self.wait(lambda: text in self.says())
        assert self.status["amn_controller"].level == DiagnosticStatus.ERROR

    def await_stop(self, reason):
        self.await_error("stopped until ~/resume")
        assert reason in self.says().partition("stopped until ~/resume")[2]

    def await_no_error(self):
        """Wait for a report from now on."""
        self.status.pop("amn_controller", None)
        self.wait(self.says)
        assert self.status["amn_controller"].level != DiagnosticStatus.ERROR, self.says()

    def resume(self):
        response = self.call("resume")
        assert response.success, response.message

    def value(self, key, node="amn_controller"):
        values = self.status[node].values if node in self.status else ()
        return {pair.key: pair.value for pair in values}.get(key)

    def _on_command(self, message):
        if self.command_type is TwistStamped:
            self.commands.append(np.array([message.twist.linear.x, message.twist.angular.z]))
        else:
            self.commands.append(np.array(message.data, ndmin=1))

    def _on_diagnostics(self, message):
        for status in message.status:
            self.status[status.name.rpartition("/")[2]] = status
