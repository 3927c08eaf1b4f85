"""`amn fit` on logs of commands, judged by how the controller then tracks."""

import numpy as np
import pytest
from fit_runs import amn, record_pid
from log_files import motion, record, write_log

from amn_control import Controller
from amn_control.cli.main import main
from amn_control.simulation.arm import Arm
from amn_control.simulation.mobile_base import MobileBase
from amn_control.simulation.plant import follow, pid, rms
from amn_control.simulation.tank import Tank

pytest.importorskip("mujoco")


def recorded(path, arm, seconds, seed=0):
    return write_log(path, record_pid(arm, seconds, seed), joints=arm.joints)


def test_without_a_urdf_the_identified_body_tracks_and_goes_on_learning(tmp_path):
    model = tmp_path / "model.npz"
    result = amn("fit", recorded(tmp_path / "log.csv", Arm(), 60), "--out", model)
    assert (result["target"], result["rigid_body"]) == ("command", "identified from the log")
    assert result["nmse"] < result["linear_nmse"] / 20

    plain, arm = Arm(), Arm()
    unseen = arm.motion(12, seed=7)
    given = arm.parameters() | {"robot_description": "", "model.path": str(model)}
    controller = Controller.from_parameters(given | {"learning.enabled": False})
    baseline = rms(follow(plain, pid(plain), unseen)[2000:])
    assert rms(follow(arm, controller.step, unseen)[2000:]) < baseline / 25
    before = controller.snapshot().learner.support.sum()
    controller.set_parameters({"learning.enabled": True})
    assert rms(follow(arm, controller.step, unseen)[2000:]) < baseline / 25
    assert controller.snapshot().learner.support.sum() > before


def test_a_position_servo_gives_its_delay_and_whole_commands(tmp_path):
    def servo():
        return Arm("position", rate=100, delay=3, joints=["waist", "shoulder", "elbow"])

    model, out = tmp_path / "model.npz", tmp_path / "out.csv"
    result = amn("fit", recorded(tmp_path / "log.csv", servo(), 60), "--out", model)
    assert result["log"]["interface"] == "position"
    assert result["delay_s"] == pytest.approx(0.03, abs=0.01)

    other = record_pid(servo(), 15, seed=3)
    log = write_log(tmp_path / "other.csv", other, ("position", "velocity"), servo().joints)
    amn("predict", model, log, "--out", out)
    assert out.read_text().startswith("time,waist/command,")
    errors = np.loadtxt(out, delimiter=",", skiprows=1)[:, 1:] - other.command
    assert rms(errors[200:]) < rms(other.command - other.position) / 10


def test_a_velocity_drive_is_predicted_with_its_load_rate_and_lag(tmp_path):
    arm = Arm("velocity", rate=125, delay=2, joints=["waist", "shoulder", "elbow"])
    result = amn("fit", recorded(tmp_path / "log.csv", arm, 60), "--out", tmp_path / "model.npz")
    assert result["nmse"] < result["linear_nmse"] / 3


@pytest.mark.parametrize(("kind", "seconds"), [(MobileBase, 120), (Tank, 600)])
def test_a_table_of_a_base_or_a_loop_gives_a_model_that_helps(tmp_path, kind, seconds):
    plant, model = kind(), tmp_path / "model.npz"
    data = record(plant, seconds)
    log = write_log(tmp_path / "log.csv", data, ("position", "command"), plant.joints)
    amn("fit", log, "--interface", plant.interface, "--out", model)
    assert amn("predict", model, log, "--out", tmp_path / "out.csv")["rows"] == len(data.time)
    plain, plant = kind(), kind()
    unseen = plant.motion(seconds / 4, seed=7)
    controller = Controller.from_parameters(plant.parameters() | {"model.path": str(model)})
    settled = slice(len(unseen) // 3, None)
    baseline = rms(follow(plain, pid(plain), unseen)[settled])
    assert rms(follow(plant, controller.step, unseen)[settled]) < baseline / 2


def test_a_wild_position_and_late_commands_do_not_spoil_the_score(tmp_path):
    data = motion(30)
    data.position[2700], data.command[:500] = 1e5, np.nan
    log = write_log(tmp_path / "log.csv", data, ("position", "command"))
    assert amn("fit", log, "--out", tmp_path / "model.npz")["nmse"] < 0.01


def test_mock_hardware_says_so(tmp_path, capsys):
    data = motion()
    data.command = data.position
    log = write_log(tmp_path / "log.csv", data)
    assert main(["fit", str(log), "--out", str(tmp_path / "model.npz")]) == 1
    assert "equal the measured positions" in capsys.readouterr().err
