import re
import shlex
import sysconfig
from pathlib import Path

import numpy as np
import pytest
import yaml
from numpy.testing import assert_array_equal

from amn_control.cli.main import main
from amn_control.control.settings.description import joint_limits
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


def public(robot):
    urdf = DEMO_ARM if robot == "demo" else min(ROBOTS.rglob(f"{robot}.urdf"), default=None)
    return urdf or pytest.skip("needs example-robot-data")


def gains_in(settings):
    return np.array([[settings[f"gains.{j}.{term}"] for j in settings["joints"]] for term in "pid"])


@pytest.mark.parametrize(
    ("robot", "interface", "rate", "options"),
    [
        ("demo", "effort", 500, []),
        ("demo", "effort", 100, ["--delay", 2]),
        ("demo", "position", 50, []),
        ("demo", "velocity", 125, []),
        ("ur5_robot", "effort", 500, []),
        ("panda", "effort", 1000, []),
        ("z1", "effort", 250, []),
        ("so101", "effort", 200, []),
    ],
)
def test_the_starting_gains_track(tmp_path, robot, interface, rate, options):
    settings = written(tmp_path, public(robot), "--interface", interface, "--rate", rate, *options)
    arm = Arm(interface, rate, delay=2, urdf=settings["robot_description"])
    assert arm.joints == settings["joints"]
    motion = arm.motion(10)
    error = rms(follow(arm, pid(arm, gains_in(settings)), motion)[2 * rate :])
    assert error < 0.3 * rms(motion[:, 0] - arm.home)


@pytest.mark.parametrize(("robot", "rate"), [("ur10_robot", 500), ("panda", 500), ("z1", 250)])
@pytest.mark.parametrize("delay", [1, 4])
def test_the_gains_catch_the_arm_and_come_to_rest(tmp_path, robot, rate, delay):
    settings = written(tmp_path, public(robot), "--rate", rate)
    arm = Arm("effort", rate, delay, urdf=settings["robot_description"])
    still = np.tile([arm.home, 0 * arm.home, 0 * arm.home], (4 * rate, 1, 1))
    errors = abs(follow(arm, pid(arm, gains_in(settings)), still))
    assert errors.max() < 0.3 and errors[-rate:].max() < 0.02


def test_a_loop_too_slow_for_any_gains_is_refused_with_a_rate_that_serves(tmp_path, capsys):
    assert main(["init", str(public("ur10_robot")), "--rate", "100", "--delay", "3"]) == 1
    out, err = capsys.readouterr()
    assert not out and "no gains can serve" in err
    rate = re.search(r"run the driver at (\d+) Hz", err)[1]
    assert written(tmp_path, public("ur10_robot"), "--rate", rate, "--delay", 3)


@pytest.mark.parametrize("placeholder", ["1000", "100", "1"])
def test_limits_that_do_not_fit_the_masses_are_asked_for(tmp_path, capsys, placeholder):
    text = re.sub(r'effort="[^"]*"', f'effort="{placeholder}"', DEMO_ARM.read_text())
    (path := tmp_path / "r.urdf").write_text(re.sub(r'velocity="[^"]*"', 'velocity="0"', text))
    assert main(["init", str(path)]) == 1
    assert "--effort-limit and --velocity-limit" in capsys.readouterr().err
    efforts = [120, 200, 120, 30, 30, 16]
    settings = written(tmp_path, "--effort-limit", *efforts, "--velocity-limit", 2, path)
    limits = joint_limits(settings["robot_description"], settings["joints"])
    assert [(limit.effort, limit.velocity) for limit in limits] == [(e, 2) for e in efforts]
    assert [settings[f"limits.{joint}.max"] for joint in settings["joints"]] == efforts
    (tmp_path / "robot.yaml").unlink()
    assert_array_equal(gains_in(settings), gains_in(written(tmp_path, DEMO_ARM)))


@pytest.mark.parametrize(("robot", "last"), [("so101", "wrist_roll"), ("z1", "joint6")])
def test_a_gripper_is_left_out(tmp_path, capsys, robot, last):
    assert written(tmp_path, public(robot), "--interface", "position")["joints"][-1] == last
    assert "ripper." in capsys.readouterr().err


def test_the_model_is_kept_and_the_guard_is_started(tmp_path, capsys):
    (folder := tmp_path / "my robot; $x").mkdir()
    assert written(folder, DEMO_ARM)["model.path"].endswith("_effort.npz")
    *launch, config = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert launch == ["ros2", "launch", "amn_control", "controller.launch.py"]
    assert config == f"config:={folder}/robot.yaml"
    model = folder / "a: b.npz"
    assert written(tmp_path, DEMO_ARM, "--model", model)["model.path"] == str(model)


def test_xacro_is_expanded_and_gains_follow_the_inertia(tmp_path):
    (tmp_path / "r.xacro").write_text(XACRO)
    settings = written(tmp_path, tmp_path / "r.xacro", "mass:=4", "--direct-drive")
    assert (settings["gains.y.p"], settings["gains.y.d"]) == (400, 36)  # 1 kg m^2 at 20 rad/s


def test_joints_keep_the_order_given(tmp_path):
    settings = written(tmp_path, DEMO_ARM, "--joints", "wrist_roll", "shoulder")
    assert settings["joints"] == ["wrist_roll", "shoulder"]
    assert settings["gains.shoulder.p"] > 20 * settings["gains.wrist_roll.p"]


@pytest.mark.parametrize(
    ("options", "value"),
    [([], None), (["--gravity-compensated"], True), (["--no-gravity-compensated"], False)],
)
def test_who_carries_the_weight_is_written_only_if_said(tmp_path, options, value):
    assert written(tmp_path, DEMO_ARM, *options)["gravity_compensated"] is value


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
        (
            XACRO.replace('velocity="2"', 'velocity="1000"'),
            ["--interface", "position"],
            "--velocity-limit",
        ),
        (XACRO, ["--effort-limit", "1,2"], "one for each of y"),
        (XACRO, ["--delay", "-1"], "--delay"),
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
