from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from closed_loop import PLANTS, Loop, plain_errors, trained_model

from amn_control import BSpline, Controller, Learner, Model, Rls
from amn_control.learning.model_file import ModelError
from amn_control.simulation.arm import Arm
from amn_control.simulation.plant import rms
from amn_control.simulation.urdf import chain

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.mark.parametrize("interface", PLANTS)
def test_a_restart_tracks_as_well_at_once_and_goes_on_learning(interface, tmp_path):
    first = Loop(interface, trained=True)
    first.controller.snapshot().save(tmp_path / "m.npz")
    restarted = Loop(interface, **{"model.path": str(tmp_path / "m.npz")})
    before = restarted.controller.status().figures
    restarted.settle()
    assert restarted.run(first.unseen()).rms < 1.2 * first.run(first.unseen()).rms
    assert before["loop delay (s)"] == pytest.approx(trained_model(interface).delay, rel=0.02)
    assert restarted.controller.status().figures["updates"] > before["updates"] + 100


@pytest.mark.parametrize("interface", ["effort", "velocity", "twist"])
def test_a_version_1_model_still_opens_and_tracks(interface):
    loop = Loop(interface, plant=small_plant(interface), **{"learning.enabled": False})
    loop.controller.load(Model.load(FIXTURES / f"{interface}_v1.npz"))
    plain = Loop(interface, plant=small_plant(interface), **{"learning.enabled": False})
    for each in (loop, plain):
        each.settle()
    assert loop.run(loop.unseen()).rms < plain.run(plain.unseen()).rms / 4


def small_plant(interface):
    return PLANTS["twist"]() if interface == "twist" else Arm(interface, 125, urdf=chain(2))


def test_joints_may_come_in_another_order():
    loop = Loop(**{"learning.enabled": False})
    reverse = Controller.from_parameters(loop.parameters | {"joints": loop.plant.joints[::-1]})
    reverse.load(trained_model("effort"))
    loop.controller.load(trained_model("effort"))
    for target in loop.unseen()[:1500]:
        time, (q, v) = loop.plant.time, loop.plant.measure()
        command = loop.controller.step(time, q, v, target)
        assert reverse.step(time, q[::-1], v[::-1], target[:, ::-1])[::-1] == pytest.approx(
            command, abs=0.5
        )
        loop.plant.step(command)
    assert np.abs(reverse.telemetry.learned).max() > 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"joints": list("abcdef")}, "joints a, b, c"),
        ({"interface": "velocity"}, "velocity interface, not effort"),
        ({"target": "effort"}, "measured effort"),
        ({"inputs": [f"x{k}" for k in range(200)]}, "inputs x0"),
    ],
)
def test_a_model_for_something_else_is_refused_by_name_and_left_alone(change, message, tmp_path):
    path = tmp_path / "other.npz"
    replace(trained_model("effort"), **change).save(path)
    saved = path.read_bytes()
    with pytest.raises(ModelError, match=f"other.npz.*{message}"):
        Loop(**{"model.path": str(path)})
    assert path.read_bytes() == saved


def test_a_truncated_file_and_a_bare_learner_are_refused(tmp_path):
    trained_model("twist").save(tmp_path / "cut.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "cut.npz").read_bytes()[:5000])
    trained_model("twist").learner.save(tmp_path / "bare.npz")
    for name, message in (("cut", "truncated"), ("bare", "bare Learner")):
        with pytest.raises(ModelError, match=f"{name}.npz.*{message}"):
            Model.load(tmp_path / f"{name}.npz")


def test_a_hand_built_model_with_a_shared_covariance_runs_and_learns():
    loop = Loop("twist")
    names = ["linear_x/position", "angular_z/position", "linear_x/velocity", "angular_z/velocity"]
    learner = Learner(BSpline([[-3, 0, 3]] * 4), Rls(), outputs=2)
    learner.learn_one(np.zeros(4), np.zeros(2))
    loop.controller.load(Model(loop.plant.joints, names, "twist", "command", 0.15, learner))
    loop.run(loop.plant.motion(120))
    assert loop.run(loop.unseen()).rms < rms(plain_errors(loop, loop.unseen())) / 1.2


def test_freezing_keeps_the_weights_and_a_snapshot_is_a_copy():
    loop = Loop(trained=True)
    early = loop.controller.snapshot()
    loop.run(loop.unseen()[:1500])
    loop.freeze()
    frozen = loop.controller.snapshot()
    assert loop.run(loop.unseen()[1500:3000]).learned.any()
    assert np.array_equal(loop.controller.snapshot().learner.weights, frozen.learner.weights)
    assert not np.array_equal(early.learner.weights, frozen.learner.weights)


def test_a_reused_snapshot_equals_a_fresh_one():
    loop = Loop("twist", trained=True)
    for earlier in (loop.controller.snapshot(), Loop("twist").controller.snapshot()):
        loop.run(loop.unseen())
        fresh, reused = loop.controller.snapshot(), loop.controller.snapshot(earlier)
        assert np.array_equal(reused.learner.weights, fresh.learner.weights)
        assert np.array_equal(reused.learner.covariance()[1], fresh.learner.covariance()[1])


def test_snapshots_of_a_gradient_rule_hold_the_weights():
    loop = Loop("twist", **{"learning.rule": "nlms"})
    loop.run(loop.plant.motion(120))
    heir = Loop("twist", **{"learning.enabled": False})
    heir.controller.load(loop.controller.snapshot())
    assert heir.run(heir.unseen()).rms < rms(plain_errors(heir, heir.unseen())) / 1.5


def test_a_model_saved_during_a_disturbance_is_the_one_from_before():
    loop = Loop(trained=True)
    loop.plant.effort_limit[0] *= 0.05
    loop.run(loop.plant.motion(20, seed=5)[:8000])
    heir = Loop(**{"learning.enabled": False})
    heir.controller.load(loop.controller.snapshot())
    heir.run(heir.unseen(2))
    assert heir.run(heir.unseen()).rms < rms(plain_errors(heir, heir.unseen())) / 20


def test_rules_are_applied_from_the_start(tmp_path):
    (tmp_path / "rules.yaml").write_text("- {if: {j/velocity: positive}, then: {j: 6.1}}")
    given = {"joints": ["j"], "update_rate": 100, "gains.j.p": 10, "model.basis": "neuro_fuzzy"}
    controller = Controller.from_parameters(given | {"model.rules": str(tmp_path / "rules.yaml")})
    for k in range(10):
        controller.step(k / 100, [k / 100], [1.0], [[k / 100], [1.0], [0.0]])
    assert controller.telemetry.learned[0] == pytest.approx(6.1, abs=0.5)
