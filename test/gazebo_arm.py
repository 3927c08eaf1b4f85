"""The real Gazebo, headless and in lock-step, behind the topics in config/gazebo_bridge.yaml."""

import os
import subprocess
from functools import partial
from multiprocessing import Pipe
from pathlib import Path

import numpy as np
import yaml
from std_msgs.msg import Float64

from amn_control.control.references.excitation import multisine
from amn_control.demo.link import PlantLink
from amn_control.simulation.plant import Plant
from amn_control.simulation.urdf import DEMO_ARM, GAZEBO_WORLD

CONFIG = Path(__file__).parent.parent / "config"
SERVER = Path(__file__).parent / "gazebo/server.py"
BRIDGE = yaml.safe_load((CONFIG / "gazebo_bridge.yaml").read_text())
FORCE_TOPICS = [row["topic_name"] for row in BRIDGE if row["direction"] == "ROS_TO_GZ"]
(STATE_TOPIC,) = [r["gz_topic_name"] for r in BRIDGE if r.get("ros_topic_name") == "/joint_states"]


class GazeboArm(Plant):
    """Commands take one period to arrive."""

    interface = "effort"

    def __init__(self, python, folder):
        super().__init__(rate=500, delay=1, seed=0, noise=[])
        world = folder / GAZEBO_WORLD.name  # the same world, not held to the wall clock
        world.write_text(GAZEBO_WORLD.read_text().replace("factor>1<", "factor>0<"))
        environment = {  # not ours, which leads to ROS 2's libraries
            "HOME": str(folder),
            "GZ_SIM_RESOURCE_PATH": str(DEMO_ARM.parent),
            "GZ_IP": "127.0.0.1",
            "GZ_PARTITION": f"amn_test_{os.getpid()}_{folder.name}",
        }
        self._link, theirs = Pipe()
        with theirs:
            command = [python, SERVER, str(theirs.fileno()), world, STATE_TOPIC, *FORCE_TOPICS]
            self._server = subprocess.Popen(command, env=environment, pass_fds=[theirs.fileno()])
        self.position, self.velocity = np.zeros((2, len(FORCE_TOPICS)))
        self.tick()

    def tick(self, forces=None):
        self._link.send(forces)
        names, self.position[:], self.velocity[:] = zip(*self._link.recv(), strict=True)
        self.joints = list(names)

    def close(self):
        self._link.close()
        assert self._server.wait(30) == 0

    def measure(self):
        return self.position.copy(), self.velocity.copy()

    def motion(self, seconds, seed=0):
        home = np.zeros(len(self.joints))
        return multisine(self._times(seconds), home, home, home + 1, seed)

    def _advance(self, command):
        self.tick(command.tolist())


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
