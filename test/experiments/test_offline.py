"""A controller's model, evaluated without a plant."""

from pathlib import Path

import numpy as np
import pytest
from fit_runs import amn
from log_files import motion, write_log
from numpy.testing import assert_allclose

from amn_control import Factor, Learner, Model, Nlms, Products, Sum, Term
from amn_control.bases.reserved import Lagged, RateOf
from amn_control.control.network.design import new_model
from amn_control.control.network.offline import Offline, plain_inputs
from amn_control.control.network.parts import is_candidate, terms_of
from amn_control.control.network.signals import input_names
from amn_control.control.settings.schema import validate

FIXTURES = Path(__file__).parent.parent / "control" / "fixtures"
PERIOD, DELAY = 0.01, 0.02


def ramp_commands(basis, weights):
    """For a velocity that rises at 2 per second, and begins afresh at row 30."""
    learner = Learner(Sum([Term(basis)], 3), Nlms())
    learner.weights = weights
    model = Model(["a"], input_names(["a"]), "effort", "command", DELAY, learner)
    time, steps = np.arange(60) * PERIOD, np.full(60, PERIOD)
    steps[[0, 30]] = 0.0
    rows = np.column_stack([time**2, 2 * time, np.full(60, 2.0)])
    return time, Offline(model).commands(rows, np.zeros((60, 1)), steps, PERIOD)[:, 0]


def test_commands_lead_by_the_delay_and_half_a_period():
    time, commands = ramp_commands(Products([[1]]), [3.0])
    assert_allclose(commands, 3 * 2 * (time + DELAY + PERIOD / 2))


def test_a_lagged_term_is_the_lead_over_a_first_order_lag():
    time, commands = ramp_commands(Lagged(Products([[1]]), [0.01, 0.1]), [0.0, 3.0])
    assert_allclose(commands, np.tile(3 * 2 * 0.1 * -np.expm1(-time[:30] / 0.1), 2), atol=1e-12)


def test_a_rate_is_taken_between_steps():
    _, commands = ramp_commands(RateOf(Products([[Factor(1)]])), [3.0])
    assert_allclose(commands, np.tile([0] + [6] * 29, 2), atol=1e-9)


def grown():
    model = new_model(validate({"joints": ["a", "b"], "update_rate": 100, "mode": "passive"}))
    model.ripples = [[0.0, 0.0], [40.0, 0.0]]
    return model


def test_derived_inputs_follow_the_plain_ones():
    model, rows = grown(), np.array([[0.1, 0.2, 1.0, -1.0, 0.0, 0.0]])
    assert plain_inputs(model) == input_names(["a", "b"])
    inputs = dict(zip(model.inputs, Offline(model).steady_inputs(rows)[0], strict=True))
    assert inputs["b/ripple 1 sine"] == pytest.approx(np.sin(40 * 0.2))
    memories = inputs["a/friction memory 1"], inputs["b/friction memory 9"]
    assert memories == pytest.approx((1, -1), abs=1e-3)
    assert (inputs["a/position"], inputs["up/z"]) == (0.1, 1)


def test_inspect_says_what_was_found_and_leaves_out_dormant_candidates(tmp_path):
    model = grown()
    term, place = next(pair for pair in terms_of(model.learner.basis) if is_candidate(pair[0]))
    model.learner.memory.weights[place, 0] = 0.5
    model.save(tmp_path / "m.npz")
    result = amn("inspect", tmp_path / "m.npz", "--report", tmp_path / "m.html")
    found = [term.name.removesuffix(" (candidate)"), "b: ripple of 40.0 cycles per turn"]
    assert result["found"] == found
    assert all(words in (tmp_path / "m.html").read_text() for words in found)
    (listed,) = [
        row["sub_network"] for row in result["structure"] if "candidate" in row["sub_network"]
    ]
    assert listed.startswith(term.name)


@pytest.mark.parametrize("interface", ["effort", "velocity", "twist"])
def test_models_of_format_1_are_predicted_and_inspected(tmp_path, interface):
    path = FIXTURES / f"{interface}_v1.npz"
    joints = Model.load(path).joints
    data = motion(3, joints=len(joints))
    log = write_log(tmp_path / "log.csv", data, ("position", "velocity", "command"), joints)
    result = amn("predict", path, log, "--interface", interface, "--out", tmp_path / "out.csv")
    assert (result["rows"], result["rows_without_motion"]) == (len(data.time), 0)
    options = ("--log", log, "--interface", interface, "--report", tmp_path / "m.html")
    assert [row["joint"] for row in amn("inspect", path, *options)["errors"]] == joints
