"""Real controller and guard processes around a simulated plant, on this machine only."""

import itertools
import os
import subprocess
import sys
import time

import numpy as np
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped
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
from amn_control.ros.messages.waypoints import set_seconds
from amn_control.simulation.arm import Arm
from amn_control.simulation.isolation import local_only_environment
from amn_control.simulation.mobile_base import MobileBase
from amn_control.simulation.plant import follow
from amn_control.simulation.tank import Tank

ARMS = ("effort", "position", "velocity")
INTERFACES = (*ARMS, "twist", "process")
CONTROLLER = ("-m", "amn_control.ros.node.main")
PATIENCE = 20.0  # s for anything that must happen
START_PATIENCE = 300.0  # s; the first start compiles
EPOCH = 100.0  # s, the first stamp
_rigs = itertools.count()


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
    return str(path)


class Rig:
    """The plant's side of the topics. It steps in simulated time, so a busy machine only slows it.

    Keyword arguments are the controller's parameters, with `__` for a dot.
    """

    def __init__(self, plant, folder, **parameters):
        os.environ.update(local_only_environment(), ROS_DOMAIN_ID=str(40 + os.getpid() % 40))
        self.plant, self.folder, self.epoch = plant, folder, EPOCH
        self.parameters = plant.parameters() | {"use_sim_time": True}
        self.parameters |= {name.replace("__", "."): value for name, value in parameters.items()}
        self.commands, self.status, self.processes = [], {}, []
        space = f"/rig_{os.getpid()}_{next(_rigs)}"
        remaps = (f"__ns:={space}", f"/clock:={space}/clock", f"/diagnostics:={space}/diagnostics")
        self._arguments = ["--ros-args", *(word for remap in remaps for word in ("-r", remap))]
        self._context = rclpy.Context()
        self._context.init(self._arguments, initialize_logging=False)
        self.node = rclpy.create_node("rig", context=self._context, start_parameter_services=False)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._publishers = {}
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
        self.listen(self.command_type, self.command_topic, self._on_command)
        self.listen(DiagnosticArray, "diagnostics", self._on_diagnostics)

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        self.node.destroy_node()
        self._context.shutdown()
        print(self.log())

    # Processes

    def spawn(self, *program, options=()):
        with (self.folder / "log").open("a") as log:
            command = [sys.executable, *program, *self._arguments, *options]
            self.processes.append(subprocess.Popen(command, stdout=log, stderr=log))
        return self.processes[-1]

    def spawn_controller(self, program=CONTROLLER):
        file = self.folder / "parameters.yaml"
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": self.parameters}}))
        self.status.pop("amn_controller", None)
        self.controller = self.spawn(*program, options=("--params-file", str(file)))
        return self.controller

    def start(self, guard=False, program=CONTROLLER, answered=True):
        """Start the processes, and repeat the first state until it is answered."""
        self.spawn_controller(program)
        if guard:
            self.guard = self.spawn("-m", "amn_control.ros.guard.main")
        self.wait(lambda: self.says() or self.controller.poll() is not None, START_PATIENCE)
        assert self.controller.poll() is None
        if answered:
            self.greet()
        if guard:
            self.wait(lambda: self.value("guard") == "watching", START_PATIENCE)
            # Discovery is per topic, and a lock-step run can be over before it is.
            for kind, topic in ((Clock, "clock"), (type(self.state_message()), self.state_topic)):
                listeners = self.publisher(kind, topic).get_subscription_count
                self.wait(lambda listeners=listeners: listeners() >= 2)
            self.spin(1.0)
        return self

    def greet(self):
        self.commands.clear()

        def answered():
            if self.plant.interface == "twist":
                self.send_reference(np.zeros((3, 2)))
            self.send_state()
            self.spin(0.05)
            return self.commands

        self.wait(answered)
        self.spin(0.1)

    def log(self):
        file = self.folder / "log"
        return file.read_text() if file.exists() else ""

    # Waiting

    def spin(self, seconds, done=lambda: False):
        deadline = time.monotonic() + seconds
        while not (result := done()) and (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(min(left, 0.05))
        return result

    def wait(self, done, patience=PATIENCE):
        result = self.spin(patience, done)
        assert result, f"waited in vain; diagnostics say {self.says()!r}"
        return result

    # Topics

    @property
    def stamp(self):
        return self.epoch + self.plant.time

    def listen(self, kind, topic, callback):
        self.node.create_subscription(kind, topic, callback, 1000)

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
                self.spin(0.1)

    # Stepping

    def exchange(self, patience=PATIENCE, **options):
        """Send a state, wait for an answer and step. Return the answer, or None."""
        before = len(self.commands)
        self.send_state(**options)
        answered = self.spin(patience, lambda: len(self.commands) > before)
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

    def get_moving(self):
        """Follow a motion up to its fastest moment, and return the rest of it."""
        seconds = {"process": 60, "twist": 12}.get(self.plant.interface, 4)
        motion = self.plant.motion(seconds, seed=1)
        speed = motion[: len(motion) // 2, 0 if self.plant.interface == "twist" else 1]
        fastest = np.abs(speed).sum(axis=1).argmax()
        self.follow(motion[: fastest - 5])
        for rows in motion[fastest - 5 : fastest]:  # lets a guard that has fallen behind catch up
            self.spin(0.1)
            self.follow([rows])
        return motion[fastest:]

    def coast(self, seconds):
        """Let time pass without states."""
        for _ in range(round(seconds * self.plant.rate)):
            self.plant.step(self.commands[-1])
            self.tick()

    # Services and diagnostics

    def request(self, name, kind=Trigger, **fields):
        client = self.node.create_client(kind, f"amn_controller/{name}")
        assert client.wait_for_service(PATIENCE)
        return client.call_async(kind.Request(**fields))

    def call(self, name, kind=Trigger, **fields):
        future = self.request(name, kind, **fields)
        self.wait(future.done, START_PATIENCE)
        return future.result()

    def transition(self, label):
        transition = ChangeState.Request().transition
        transition.label = label
        return self.call("change_state", ChangeState, transition=transition).success

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call("set_parameters", SetParameters, parameters=parameters).results[0]

    def says(self, node="amn_controller"):
        return self.status[node].message if node in self.status else ""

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
