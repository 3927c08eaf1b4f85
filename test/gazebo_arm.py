"""The real Gazebo, headless and in lock-step, behind the topics in config/gazebo_bridge.yaml."""

import os
import queue
from functools import partial
from pathlib import Path

import numpy as np
import yaml
from gz.msgs.double_pb2 import Double
from gz.msgs.model_pb2 import Model
from gz.sim import TestFixture as Fixture
from gz.transport import Node
from std_msgs.msg import Float64

from amn_control.control.references.excitation import multisine
from amn_control.demo.link import PlantLink
from amn_control.simulation.plant import Plant
from amn_control.simulation.urdf import DEMO_ARM, GAZEBO_WORLD

CONFIG = Path(__file__).parent.parent / "config"
BRIDGE = yaml.safe_load((CONFIG / "gazebo_bridge.yaml").read_text())
FORCE_TOPICS = [row["topic_name"] for row in BRIDGE if row["direction"] == "ROS_TO_GZ"]
(STATE_TOPIC,) = [r["gz_topic_name"] for r in BRIDGE if r.get("ros_topic_name") == "/joint_states"]


class GazeboArm(Plant):
    """Commands take one period to arrive."""

    interface = "effort"

    def __init__(self, folder):
        super().__init__(rate=500, delay=1, seed=0, noise=[])
        os.environ.update(
            GZ_SIM_RESOURCE_PATH=str(DEMO_ARM.parent),
            GZ_IP="127.0.0.1",
            GZ_PARTITION=f"amn_test_{os.getpid()}",
        )
        world = folder / GAZEBO_WORLD.name  # the same world, not held to the wall clock
        world.write_text(GAZEBO_WORLD.read_text().replace("factor>1<", "factor>0<"))
        self._fixture = Fixture(str(world))
        self._fixture.finalize()
        self._server, self._transport = self._fixture.server(), Node()
        self._states = queue.SimpleQueue()
        self._transport.subscribe(Model, STATE_TOPIC, self._states.put)
        self._forces = [self._transport.advertise(topic, Double) for topic in FORCE_TOPICS]
        self.position, self.velocity = np.zeros((2, len(FORCE_TOPICS)))
        self.joints = [joint.name for joint in self.tick().joint]

    def tick(self):
        self._server.run(True, 1, False)
        state = self._states.get(timeout=30)
        self.position[:] = [joint.axis1.position for joint in state.joint]
        self.velocity[:] = [joint.axis1.velocity for joint in state.joint]
        return state

    def close(self):
        self._transport.unsubscribe(STATE_TOPIC)
        self._server = self._fixture = None

    def measure(self):
        return self.position.copy(), self.velocity.copy()

    def motion(self, seconds, seed=0):
        home = np.zeros(len(self.joints))
        return multisine(self._times(seconds), home, home, home + 1, seed)

    def _advance(self, command):
        for publisher, force in zip(self._forces, command, strict=True):
            publisher.publish(Double(data=force))
        self.tick()


class Bridge(PlantLink):
    """Takes a command from one Float64 topic per joint, as ros_gz_bridge does."""

    def listen(self):
        self._heard = {}
        for topic in FORCE_TOPICS:
            self.node.create_subscription(Float64, topic, partial(self._hear, topic), 10)

    def _hear(self, topic, message):
        self._heard[topic] = message.data
        if len(self._heard) == len(FORCE_TOPICS):
            self.command = [self._heard.pop(topic) for topic in FORCE_TOPICS]
