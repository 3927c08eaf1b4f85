"""`amn fit` and `amn predict` on logs of measured effort."""

import numpy as np
import pytest
from fit_runs import amn
from log_files import JOINTS, PUBLIC, motion, needs_public_logs, write_log

from amn_control.cli.main import main
from amn_control.control.model import Model
from amn_control.control.network.suitability import check_suits
from amn_control.control.settings.schema import validate
from amn_control.experiments.fit.evidence import NOISE_LEVELS, fits_by_evidence
from amn_control.experiments.fit.rows import inputs_of, sampled, telling_rows
from amn_control.experiments.logs.log import Log
from amn_control.learning.model_file import ModelError

MEASURED = ("position", "velocity", "acceleration", "effort")


def fit(folder, data, joints=JOINTS, quantities=MEASURED):
    log = write_log(folder / "log.csv", data, quantities, joints)
    result = amn("fit", log, "--out", folder / "model.npz")
    return result, Model.load(folder / "model.npz")


def relative_errors(model, data):
    errors = model.learner.predict(inputs_of(data)).reshape(len(data.time), -1) - data.effort
    return np.mean(errors**2, axis=0) / data.effort.var(axis=0)


def table(path):
    return path.read_text().splitlines()[0].split(","), np.loadtxt(path, delimiter=",", skiprows=1)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    return folder, *fit(folder, motion(20, rate=40))


def test_it_predicts_unseen_motion_as_well_as_it_reports(fitted):
    _, result, model = fitted
    assert relative_errors(model, motion(10, start=50)).mean() < max(2 * result["nmse"], 1e-3)
    assert result["nmse"] < result["linear_nmse"] / 20
    assert [row["joint"] for row in result["joints"]] == JOINTS


def test_measured_effort_is_marked_said_and_refused(fitted):
    folder, result, model = fitted
    assert model.target == result["target"] == "effort"
    assert "MEASURED EFFORT" in result["remarks"][0]
    assert "MEASURED EFFORT" in (folder / "model.html").read_text()
    with pytest.raises(ModelError, match="measured effort"):
        check_suits(model, validate({"joints": JOINTS, "update_rate": 40}), "model")


def test_it_is_unsure_away_from_the_log_and_goes_on_learning_there(fitted):
    learner, far = fitted[2].learner.copy(), motion(5)
    near = learner.variance(inputs_of(far)).mean()
    far.position, far.effort = far.position + 3, far.effort + 1
    assert learner.variance(inputs_of(far)).mean() > 10 * near
    errors = learner.learn_many(inputs_of(far), far.effort) - far.effort
    assert abs(errors[-100:]).mean() < abs(errors[0]).mean() / 3


def test_predict_matches_joints_by_name_and_keeps_every_row(fitted, tmp_path):
    folder, _, model = fitted
    data = motion(2, start=50)
    expected = model.learner.predict(inputs_of(data))
    data.position[7, 1], expected[7] = np.nan, np.nan
    for name in MEASURED:
        setattr(data, name, getattr(data, name)[:, ::-1])
    log = write_log(tmp_path / "other.csv", data, MEASURED, JOINTS[::-1])
    result = amn("predict", folder / "model.npz", log, "--out", tmp_path / "out.csv")
    names, rows = table(tmp_path / "out.csv")
    assert names == ["time", *(f"{joint}/effort" for joint in JOINTS)]
    np.testing.assert_allclose(rows[:, 1:], expected, atol=1e-8)
    assert (result["rows"], result["rows_without_motion"]) == (200, 1)
    errors = np.sqrt(np.nanmean((expected - data.effort[:, ::-1]) ** 2, axis=0))
    np.testing.assert_allclose([row["rms_error"] for row in result["joints"]], errors, 1e-5)


def test_predict_names_a_missing_joint(fitted, tmp_path, capsys):
    log = write_log(tmp_path / "two.csv", motion(joints=2), MEASURED, JOINTS[:2])
    assert main(["predict", str(fitted[0] / "model.npz"), str(log), "--out", f"{log}.csv"]) == 1
    assert "wrist" in capsys.readouterr().err


def test_constant_unexplained_and_input_only_joints(tmp_path):
    data = motion(10, rate=30, joints=4)
    data.effort[:, 1], data.effort[:, 3] = 2.5, np.nan
    data.effort[:, 2] = np.random.default_rng(0).normal(size=300)
    result, model = fit(tmp_path, data, ["a", "b", "c", "d"])
    assert model.joints == ["a", "b", "c"] and "d/position" in model.inputs
    good, constant, noise = (row["nmse"] for row in result["joints"])
    assert good < 0.02 and constant is None and 0.9 < noise < 1.1
    assert "of b is constant" in result["remarks"][1] and "variance of c." in result["remarks"][2]
    amn("predict", tmp_path / "model.npz", tmp_path / "log.csv", "--out", tmp_path / "out.csv")
    np.testing.assert_allclose(table(tmp_path / "out.csv")[1][:, 2], 2.5)


@pytest.mark.parametrize("unit", [1e-3, 1e4])
def test_one_joint_in_any_unit_with_wild_samples(tmp_path, unit):
    data, unseen = motion(20, rate=40, joints=1), motion(5, joints=1, start=50)
    data.effort, unseen.effort = data.effort * unit, unseen.effort * unit
    data.effort[100], data.velocity[300] = 1e6 * unit, -1e5
    assert relative_errors(fit(tmp_path, data, ["a"])[1], unseen) < 1e-3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: [part.fill(0) for part in (data.position, data.velocity)], "no motion"),
        (lambda data: data.effort.fill(3), "constant effort"),
        (lambda data: data.effort[30:].fill(np.nan), "has 30 rows"),
    ],
)
def test_a_log_that_teaches_nothing_says_so(tmp_path, capsys, change, message):
    change(data := motion())
    log = write_log(tmp_path / "log.csv", data, MEASURED)
    assert main(["fit", str(log), "--out", str(tmp_path / "model.npz")]) == 1
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [log]


def test_a_long_log_is_sampled_evenly_and_mostly_where_it_moves(tmp_path):
    data = motion(100, rate=500, joints=1)
    data.velocity[10_000:] = 0
    with Log(write_log(tmp_path / "log.csv", data, MEASURED, ["a"])) as log:
        samples, numbers = sampled(log, most=1000)
    np.testing.assert_array_equal(numbers, np.arange(0, 50_000, 64))
    np.testing.assert_allclose(samples.position, data.position[numbers], atol=1e-9)
    chosen = numbers[telling_rows(samples, 100)]
    assert 95 <= len(chosen) <= 100 and np.mean(chosen < 10_000) > 0.6


def test_evidence_credits_the_trait_that_explains_the_target():
    random = np.random.default_rng(0)
    design = random.normal(size=(3000, 40))
    target = design[:, :20] @ random.normal(0, 0.2, 20)
    traits = np.repeat(np.eye(2), 20, axis=0)
    weights, log_priors = fits_by_evidence(
        design.T @ design, target @ design, 3000, np.full(40, 0.005), traits
    )
    variances = np.exp(log_priors[:, -1]) * NOISE_LEVELS[-1] * 3000
    assert variances[0] == pytest.approx(np.mean(weights[:20, -1] ** 2), rel=0.2)
    assert variances[-1] < 1e-4


@needs_public_logs
@pytest.mark.parametrize(("bag", "joints"), [("ur3e_bag", 6), ("abitobot_bag", 10)])
def test_the_public_bags_need_no_options(tmp_path, bag, joints):
    result = amn("fit", PUBLIC / bag, "--out", tmp_path / "model.npz")
    assert len(result["joints"]) == joints and result["nmse"] < result["linear_nmse"]
    written = amn("predict", tmp_path / "model.npz", PUBLIC / bag, "--out", tmp_path / "out.csv")
    assert written["rows"] == result["rows"]
