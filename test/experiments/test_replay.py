import json
from pathlib import Path

import joblib
import numpy as np
import pytest
from log_files import (
    JOINTS,
    PUBLIC,
    commands,
    motion,
    needs_public_logs,
    record,
    states,
    store,
    write_bag,
    write_log,
)
from numpy.testing import assert_allclose, assert_array_equal
from rosbags.highlevel import AnyReader

from amn_control import Controller
from amn_control.cli.main import main
from amn_control.control.model import Model
from amn_control.experiments.logs.log import Log
from amn_control.experiments.logs.options import LogOptions
from amn_control.experiments.replay.compare import compare
from amn_control.experiments.replay.configurations import configurations
from amn_control.experiments.replay.playback import playback
from amn_control.simulation.arm import Arm

DATA = motion(30)
PASSIVE = {"joints": JOINTS, "update_rate": 100, "mode": "passive"}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("replay") / "run", states(DATA) + commands(DATA))


@pytest.fixture
def amn(capsys):
    def run(*arguments, status=0):
        assert main([*map(str, arguments), "--json"]) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out)

    return run


def test_it_learns_and_publishes_what_single_steps_do(bag, amn):
    result = amn("replay", bag, "--out", "m.npz", "--bag", "out", "--set", "telemetry_rate=25")
    assert result["ranking"][0]["held_out_nmse"] < 0.01
    assert Path("run.replay.html").exists()
    controller, errors = Controller.from_parameters(PASSIVE), []
    with Log(bag) as log:
        rows = log.read(derive=False)
    for row in zip(rows.time, rows.position, rows.velocity, rows.command, strict=True):
        controller.observe(*row)
        errors.append(controller.telemetry.prediction_error[1])
    assert_array_equal(Model.load("m.npz").learner.weights, controller.snapshot().learner.weights)
    published = {}
    with AnyReader([Path("out")], default_typestore=store()) as reader:
        for connection, _, raw in reader.messages():
            message = reader.deserialize(raw, connection.msgtype)
            published.setdefault(connection.topic, []).append(message)
    assert len(published) == 13
    assert len(published["/diagnostics"]) == 30
    assert [m.data for m in published["/amn_controller/arm_elbow/prediction_error"]] == errors[::4]


def test_the_held_out_rows_are_never_learned():
    changed = motion(30)
    changed.command[2100:] += 3
    outcomes = []
    for name, data in (("same.csv", DATA), ("changed.csv", changed)):
        with Log(write_log(Path(name), data)) as log:
            outcomes += compare(log, {"defaults": {}}).outcomes
    assert_array_equal(outcomes[0].model.learner.weights, outcomes[1].model.learner.weights)
    assert_allclose(np.sqrt(outcomes[1].held_out), 3, rtol=0.1)


def test_a_sweep_is_ranked_alike_on_any_back_end(bag, amn):
    sweep = ("--sweep", "learning.rule=lms,rls", "--sweep", "learning.enabled=false,true")
    ranking = amn("replay", bag, *sweep, "--jobs", 1)["ranking"]
    assert ranking[0]["configuration"] == "learning.rule=rls learning.enabled=True"
    assert all(row["held_out_nmse"] > 0.9 for row in ranking[2:])
    # Freshly compiled code and another process's cached copy may round differently.
    in_workers = amn("replay", bag, *sweep, "--jobs", 2)["ranking"]
    for row, expected in zip(in_workers, ranking, strict=True):
        assert row["configuration"] == expected["configuration"]
        assert row["held_out_nmse"] == pytest.approx(expected["held_out_nmse"], rel=1e-8)
    with joblib.parallel_backend("threading"):
        assert amn("replay", bag, *sweep, "--jobs", 3)["ranking"] == ranking


def test_a_position_servo_with_a_urdf_and_a_shuffled_array(amn):
    arm = Arm("position", rate=100, joints=["waist", "shoulder", "elbow"])
    data = record(arm, seconds=30)
    write_bag(Path("servo"), states(data, joints=arm.joints) + commands(data, order=[2, 0, 1]))
    Path("arm.urdf").write_text(arm.urdf)
    result = amn("replay", "servo", "--urdf", "arm.urdf", "--out", "m.npz")
    assert result["ranking"][0]["held_out_nmse"] < 0.01
    model = Model.load("m.npz")
    assert (model.interface, model.joints) == ("position", ["elbow", "waist", "shoulder"])
    assert all(row["nmse"] < 0.05 for row in amn("inspect", "m.npz", "--log", "servo")["errors"])
    other = amn("inspect", "m.npz", "--log", "servo", "--interface", "effort", status=1)
    assert "gives position commands" in other


def test_a_model_of_measured_effort_cannot_command(bag, amn):
    result = amn("replay", bag, "--command-topic", "none", "--hold-out", 0, "--out", "m.npz")
    assert result["log"]["target"] == "effort"
    with pytest.raises(ValueError, match="measured effort"):
        Controller.from_parameters(PASSIVE | {"model.path": "m.npz"})


def test_parameter_files_and_sweeps_multiply():
    Path("a.yaml").write_text(
        "/**: {ros__parameters: {update_rate: 1e2}}\n"
        "other: {ros__parameters: {x: 1}}\n"
        "arm: {amn_controller: {ros__parameters: {model: {basis: cmac}, learning.rule: ud}}}\n"
    )
    Path("b.yaml").write_text("model.budget: 99")
    found = configurations(
        [Path("a.yaml"), Path("b.yaml")], ["learning.rule=rls"], ["loop_delay=0,1e-3"]
    )
    assert len(found) == 4
    assert found["a.yaml loop_delay=0.001"] == {
        "update_rate": 100.0,
        "model.basis": "cmac",
        "learning.rule": "rls",
        "loop_delay": 0.001,
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "learning.rul=rls"], "Did you mean learning.rule"),
        (["--sweep", "model.basis=cmac,tree"], "bspline"),
        (["--sweep", "model.basis"], "name=value"),
        (["--sweep", "model.budget=99,100", "--hold-out", "0"], "held-out share"),
        (["--hold-out", "30"], "below 1"),
        (["--model", "absent.npz"], "absent.npz"),
        (["--out", "no/m.npz"], "does not exist"),
        (["--out", "x", "--report", "x"], "already an input or output"),
        (["--bag", "."], "new folder"),
    ],
)
def test_mistakes_are_named(bag, amn, arguments, message):
    assert message in amn("replay", bag, *arguments, status=1)


def test_commands_that_stop_before_the_held_out_rows_give_no_score(amn):
    write_bag(Path("early"), states(DATA) + commands(DATA)[:1000])
    assert "nothing to be scored on" in amn("replay", "early", status=1)


def test_playback_keeps_recorded_commands_off_their_topic(bag):
    parameters, player = playback(bag, {"topics.command": "/arm/commands"}, LogOptions())
    assert player[player.index("--topics") :] == [
        *("--topics", "/joint_states", "/arm/commands", "--remap"),
        f"/joint_states:={parameters['topics.state']}",
        f"/arm/commands:={parameters['topics.nominal']}",
    ]
    assert parameters["mode"] == "passive"
    assert "/arm/commands" not in parameters.values()


@needs_public_logs
@pytest.mark.parametrize("name", ["ur3e_bag", "abitobot_bag"])
def test_public_bags_need_no_options(amn, name):
    assert amn("replay", PUBLIC / name, "--out", "m.npz")["ranking"][0]["held_out_nmse"] > 0
    assert "measured effort" in amn("inspect", "m.npz", "--log", PUBLIC / name)["model"]["predicts"]
