"""Parameters, the lifecycle, and the model's file."""

import resource
import signal
from pathlib import Path

import numpy as np
import pytest
from rcl_interfaces.srv import DescribeParameters
from ros_processes import START_PATIENCE

from amn_control.control.controller import Controller
from amn_control.control.model import Model


def weights(path):
    return Model.load(path).learner.weights


def has_learned(rig, path):
    new = Controller.from_parameters(rig.plant.parameters()).snapshot()
    return not np.array_equal(weights(path), new.learner.weights)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"gains.elbw.p": 1.0}, "unknown parameter gains.elbw.p. Did you mean gains.elbow.p?"),
        ({"gains.elbow.p": -1}, "gains.elbow.p must be one finite number of 0 or more"),
        ({"topics.joint_commands": ["a"]}, "has 1 topics for 3 joints"),
        ({"topics.state": "not valid"}, "topics.state: 'not valid' is not a valid topic name"),
        ({"mode": "correct", "topics.nominal": "~/commands"}, "would read its own commands"),
    ],
)
def test_a_bad_parameter_fails_configure(rig, parameters, message):
    rig = rig(**parameters)
    assert rig.spawn_controller().wait(START_PATIENCE) == 1
    assert message in rig.log()
    assert "Traceback" not in rig.log()


def test_the_lifecycle_by_hand_with_live_parameters(rig):
    rig = rig(autostart=False, update_rate=-5, continuous_joints=[]).start(answered=False)
    assert not rig.transition("configure")
    assert rig.set("update_rate", 500).successful  # a whole number will do
    for _ in range(2):
        assert rig.transition("configure")
        assert rig.exchange(patience=0.2) is None
        assert rig.transition("activate")
        rig.greet()
        assert "cannot change while configured" in rig.set("update_rate", 100.0).reason
        assert "0 or more" in rig.set("gains.elbow.d", -1.0).reason
        assert rig.set("gains.elbow.d", 20).successful
        assert rig.transition("deactivate")
        assert rig.transition("cleanup")
        rig.drain()
    names = ["gains.elbow.d"]
    (described,) = rig.call("describe_parameters", DescribeParameters, names=names).descriptors
    assert described.description == "Derivative gain."
    assert "live" in described.additional_constraints


def test_the_services_work_while_the_loop_runs(rig, tmp_path):
    path = tmp_path / "model.npz"
    rig = rig(model__path=str(path)).start()
    motion = iter(np.tile(rig.plant.motion(4, seed=1), (100, 1, 1)))

    def move(steps):
        return rig.follow([next(motion) for _ in range(steps)])

    def call(name):
        future = rig.request(name)
        while not future.done():
            assert np.abs(move(1)).max() < 0.1
        assert future.result().success, future.result().message

    move(1000)
    call("freeze_learning")
    call("save_model")
    learned = weights(path)
    assert has_learned(rig, path)
    move(200)
    call("reset_model")
    np.testing.assert_array_equal(weights(tmp_path / "model.before-reset.npz"), learned)
    call("load_model")
    call("save_model")
    np.testing.assert_array_equal(weights(path), learned)
    call("resume_learning")
    move(1000)
    call("save_model")
    assert not np.array_equal(weights(path), learned)
    call("freeze_learning")
    call("reset_model")
    call("save_model")
    assert not has_learned(rig, path)


def test_a_refused_file_is_never_overwritten(rig, tmp_path):
    path = tmp_path / "model.npz"
    rig = rig(model__path=str(path), model__save_period=0.5).start()
    rig.get_moving()
    rig.wait(path.exists)
    assert rig.call("save_model").success
    damaged = path.read_bytes()[:1000]
    path.write_bytes(damaged)
    assert "truncated" in rig.call("load_model").message
    rig.exchange()
    rig.wait(lambda: "left alone" in rig.says())
    rig.controller.send_signal(signal.SIGTERM)
    assert rig.controller.wait(60) == 0
    assert has_learned(rig, tmp_path / "model.unsaved.npz")
    assert rig.spawn_controller().wait(START_PATIENCE) == 1
    assert f"cannot configure: model file {path}" in rig.log()
    assert path.read_bytes() == damaged


def test_no_reset_overwrites_an_earlier_backup(rig, trained):
    path = Path(trained("effort"))
    learned = weights(path)
    rig = rig(model__path=str(path), learning__enabled=False).start()
    for name in ["reset_model", "reset_model", "load_model", "reset_model"]:
        assert rig.call(name).success
    backups = list(path.parent.glob("model.before-reset*.npz"))
    assert len(backups) == 2
    for backup in backups:
        np.testing.assert_array_equal(weights(backup), learned)


def test_loads_and_resets_leak_no_memory(rig, trained):
    rig, sizes = rig(model__path=trained("effort")).start(), []
    for name in ["reset_model", "load_model"] * 15:
        assert rig.call(name).success
        rig.exchange()
        sizes.append(rig.controller.megabytes())
    assert sizes[-1] - sizes[9] < 10  # twenty models take 30 MB


def test_a_full_disk_leaves_the_file_whole_and_fails_the_exit(rig, trained):
    path = Path(trained("effort"))
    rig, whole = rig(model__path=str(path)).start(), path.read_bytes()
    rig.run(0.1)
    size = len(whole) // 2, resource.RLIM_INFINITY
    resource.prlimit(rig.controller.pid, resource.RLIMIT_FSIZE, size)
    assert not rig.call("save_model").success
    rig.wait(lambda: "the model is not saved" in rig.says())
    rig.exchange()
    rig.controller.send_signal(signal.SIGTERM)
    assert rig.controller.wait() == 1
    assert path.read_bytes() == whole


def test_a_model_that_cannot_be_saved_at_exit_goes_to_the_temporary_folder(
    rig, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    rig = rig(model__path=str(tmp_path / "folder" / "model.npz")).start()
    rig.get_moving()
    (tmp_path / "folder").touch()
    rig.controller.send_signal(signal.SIGTERM)
    assert rig.controller.wait() == 1
    assert has_learned(rig, tmp_path / "model.unsaved.npz")
    assert f"the model is in {tmp_path / 'model.unsaved.npz'}" in rig.log()


def test_a_kill_during_a_save_leaves_the_file_whole(rig, trained):
    path = Path(trained("effort"))
    rig, whole = rig(model__path=str(path)).start(program="hanging"), path.read_bytes()
    rig.get_moving()
    rig.controller.send_signal(signal.SIGUSR1)
    rig.wait(lambda: "armed" in rig.log())
    saving = rig.request("save_model")
    rig.wait(lambda: "saving" in rig.log())
    rig.exchange()
    assert not saving.done()
    rig.controller.kill()
    assert path.read_bytes() == whole
