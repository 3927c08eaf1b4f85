import sysconfig
from pathlib import Path

import numpy as np
import pytest
import yaml

from amn_control.cli.main import main
from amn_control.control.settings.schema import validate
from amn_control.experiments.replay.configurations import read_parameter_file
from amn_control.simulation.arm import Arm
from amn_control.simulation.plant import follow, pid, rms
from amn_control.simulation.urdf import DEMO_ARM

ROBOTS = Path(sysconfig.get_path("purelib"), "cmeel.prefix/share/example-robot-data")
XACRO = """<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="mass" default="1"/>
  <link name="base"/>
  <link name="bar"><inertial><origin xyz="${2 * 0.25} 0 0"/><mass value="$(arg mass)"/>
    <inertia ixx="1e-9" iyy="1e-9" izz="1e-9" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <joint name="y" type="continuous"><parent link="base"/><child link="bar"/><axis xyz="0 1 0"/>
    <limit effort="50" velocity="2"/></joint>
</robot>"""


def written(tmp_path, *arguments):
    assert main(["init", *map(str, arguments), "--out", str(tmp_path / "robot.yaml")]) == 0
    return validate(read_parameter_file(tmp_path / "robot.yaml"))


@pytest.mark.parametrize(
    ("robot", "interface", "rate"),
    [
        ("demo", "effort", 500),
        ("demo", "effort", 100),
        ("demo", "position", 50),
        ("demo", "velocity", 125),
        ("ur5_robot", "effort", 500),
        ("panda", "effort", 1000),
        ("z1", "effort", 250),
        ("so101", "effort", 200),
    ],
)
def test_the_starting_gains_track(tmp_path, robot, interface, rate):
    urdf = DEMO_ARM if robot == "demo" else min(ROBOTS.rglob(f"{robot}.urdf"), default=None)
    if urdf is None:
        pytest.skip("needs example-robot-data")
    settings = written(tmp_path, urdf, "--interface", interface, "--rate", rate)
    arm = Arm(interface, rate, delay=2, urdf=settings["robot_description"])
    assert arm.joints == settings["joints"]
    gains = np.array([[settings[f"gains.{j}.{term}"] for j in arm.joints] for term in "pid"])
    motion = arm.motion(10)
    error = rms(follow(arm, pid(arm, gains), motion)[2 * rate :])
    print(robot, rate, error, gains[0])
    assert error < 0.3 * rms(motion[:, 0] - arm.home)


def test_xacro_is_expanded_and_gains_follow_the_inertia(tmp_path):
    (tmp_path / "r.xacro").write_text(XACRO)
    settings = written(tmp_path, tmp_path / "r.xacro", "mass:=4", "--direct-drive")
    assert (settings["gains.y.p"], settings["gains.y.d"]) == (400, 36)  # 1 kg m^2 at 20 rad/s


def test_joints_keep_the_order_given(tmp_path):
    settings = written(tmp_path, DEMO_ARM, "--joints", "wrist_roll", "shoulder")
    assert settings["joints"] == ["wrist_roll", "shoulder"]
    assert settings["gains.shoulder.p"] > 20 * settings["gains.wrist_roll.p"]


def test_an_arm_that_holds_its_weight_gets_less_integral(capsys):
    gains = []
    for options in ([], ["--gravity-compensated"]):
        main(["init", str(DEMO_ARM), *options])
        gains.append(yaml.safe_load(capsys.readouterr().out)["/**"]["ros__parameters"]["gains"])
    assert gains[1]["elbow"]["i"] < gains[0]["elbow"]["i"] / 2


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("not xml", [], "not XML"),
        ("<robot/>", [], "no moving joints"),
        (XACRO, ["--joints", "x"], "robot_description has y"),
        (XACRO, ["--rate", "0"], "update_rate"),
        (XACRO, ["mass=2"], "NAME:=VALUE"),
        (XACRO, ["mass:=0"], "<inertial>"),
        (XACRO.replace('effort="50"', 'effort="0"'), [], "<limit effort>"),
        (XACRO.replace("2 * 0.25", "length"), [], "length"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, capsys, text, options, cause):
    (tmp_path / "r.urdf").write_text(text.replace("1e-9", "0"))
    assert main(["init", str(tmp_path / "r.urdf"), *options]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_an_existing_file_is_kept(tmp_path):
    (tmp_path / "tuned.yaml").write_text("mine")
    assert main(["init", str(DEMO_ARM), "--out", str(tmp_path / "tuned.yaml")]) == 1
    assert (tmp_path / "tuned.yaml").read_text() == "mine"
