"""The plant node and the demo, through real DDS."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from amn_control.control.settings.schema import validate
from amn_control.experiments.replay.configurations import read_parameter_file
from amn_control.simulation.arm import Arm
from amn_control.simulation.isolation import local_only_environment

pytest.importorskip("rclpy")

CONFIG = Path(__file__).parents[2] / "config"
# Prints the shoulder's position, then lets the arm go limp and waits for it to fall.
LISTENER = """
import rclpy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
rclpy.init()
node, heard = rclpy.create_node("listener"), []
node.create_subscription(JointState, "joint_states", lambda m: heard.append(m.position[1]), 10)
commands = node.create_publisher(Float64MultiArray, "amn_controller/commands", 1)
while len(heard) < 50:
    rclpy.spin_once(node)
print(heard[-1])
while heard[-1] < 0.5:
    commands.publish(Float64MultiArray(data=[0.0] * 6))
    rclpy.spin_once(node)
"""


def test_the_demo_cuts_the_error_tenfold_and_writes_its_plot(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "amn_control.cli", "demo"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    alone, learned = map(float, re.findall(r"([\d.]+) mrad", done.stdout))
    assert alone > 10 * learned
    assert (tmp_path / "amn_demo.png").read_bytes().startswith(b"\x89PNG")


def test_the_real_time_plant_stands_until_commanded_and_exits_cleanly():
    environment = os.environ | local_only_environment()
    namespace = ["--ros-args", "-r", f"__ns:=/plant_{os.getpid()}"]
    program = [sys.executable, "-m", "amn_control.demo.plant_node", *namespace]
    with subprocess.Popen(program, env=environment) as plant:
        try:
            listener = [sys.executable, "-c", LISTENER, *namespace]
            assert (
                abs(float(subprocess.check_output(listener, env=environment, timeout=120))) < 1e-3
            )
        finally:
            plant.send_signal(signal.SIGINT)
    assert plant.returncode == 0


def test_isolation_leaves_the_users_domain_and_peers(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "87")
    monkeypatch.setenv("ROS_STATIC_PEERS", "robot")
    environment = local_only_environment()
    assert environment["ROS_DOMAIN_ID"] != "87"
    assert environment["ROS_STATIC_PEERS"] == ""
    assert environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"


def test_the_launched_demo_has_the_same_gains():
    settings = validate(read_parameter_file(CONFIG / "demo.yaml"))
    gains = {name: value for name, value in Arm().parameters().items() if "gains." in name}
    assert {name: settings[name] for name in gains} == pytest.approx(gains, rel=0.01)


@pytest.mark.parametrize("file", ["gazebo", "gz_ros2_control"])
def test_the_gazebo_configurations_are_valid(file):
    assert validate(read_parameter_file(CONFIG / f"{file}.yaml"))["joints"] == Arm().joints
