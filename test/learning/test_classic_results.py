"""The textbook results, on the experiments that examples/theory.py draws."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from amn_control import BSpline, Learner, Lms, Nlms
from amn_control.learning.analysis_learner import capture_zone, update_errors

pytest.importorskip("matplotlib")
example = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "examples/theory.py"))


@pytest.mark.parametrize(
    ("model", "condition", "median", "published"),
    [("(1, x)", 18.6, 242, 270), ("(1 - x, x)", 3.66, 43, 50)],
)
def test_conditioning_sets_the_speed_of_nlms(model, condition, median, published):
    assert example.line_condition(model) == pytest.approx(condition, rel=0.003)
    steps = [len(example.line_path(model, seed)) - 1 for seed in range(200)]
    assert np.median(steps) == pytest.approx(median, rel=0.05)
    assert np.quantile(steps, 0.05) < published < np.quantile(steps, 0.95)


def test_consistent_samples_meet_and_every_step_comes_closer():
    distances = np.linalg.norm(example.cycled(Nlms(1), *example.CONSISTENT, 30) - 3, axis=1)
    assert (np.diff(distances) < 0).all()
    assert distances[-1] < 1e-6


def test_orthogonal_inputs_converge_in_two_steps_and_parallel_ones_crawl():
    orthogonal, parallel = np.array([[2, 1], [-1, 2]]), np.array([[2, 1], [2.1, 1]])
    assert example.cycled(Nlms(1), orthogonal, orthogonal @ [3, 3], 1)[2] == pytest.approx([3, 3])
    assert abs(example.cycled(Nlms(1), parallel, parallel @ [3, 3], 100)[-1] - 3).max() > 1


@pytest.mark.parametrize(
    ("rate", "left"), [(0, 1), (0.5, 0.5), (1, 0), (1.5, -0.5), (2, -1), (2.5, -1.5)]
)
def test_the_regimes_of_the_lms_rate(rate, left):
    learner = Learner(example.AS_GIVEN, Lms(rate / 0.52, unstable="allow"))
    before, after = update_errors(learner, [[0.6, 0.4]], [3])
    assert (before[0], after[0]) == pytest.approx((3, 3 * left))


def test_nlms_makes_the_smallest_change_that_stores_a_sample():
    rng = np.random.default_rng(0)
    learner = Learner(BSpline([np.linspace(0, 1, 4)] * 2, order=3), Nlms(1))
    learner.weights = start = rng.normal(size=learner.basis.size)
    row = learner.basis.design([[0.3, 0.8]]).toarray()
    learner.learn_one([0.3, 0.8], 5)
    assert learner.weights - start == pytest.approx(np.linalg.pinv(row) @ (5 - row @ start))


def test_dead_zones_and_stochastic_approximation_shrink_the_capture_zone():
    def size(rule, cycles=200, samples=example.INCONSISTENT):
        return capture_zone(Learner(example.AS_GIVEN, rule), *samples, cycles).size

    plain, dead_zone, stochastic = example.SHRINKING.values()
    assert size(plain, 2000) == pytest.approx(size(plain))
    assert size(plain) > 0.5
    assert 0 < size(dead_zone) < size(plain) / 2
    assert size(Nlms(1, dead_zone=0.4)) < 1e-9
    assert 5 * size(stochastic, 2000) < size(stochastic) < size(plain) / 50
    assert size(plain, samples=example.CONSISTENT) < 1e-9


@pytest.mark.parametrize("inputs", range(1, 7))
def test_order_two_activates_two_to_the_n_functions(inputs):
    _, values = BSpline([np.linspace(0, 1, 4)] * inputs).activate(np.full(inputs, 0.4))
    assert np.count_nonzero(values) == len(values) == 2**inputs


def test_the_example_draws_every_figure(tmp_path, monkeypatch):
    example.plt.switch_backend("agg")
    monkeypatch.setattr(sys, "argv", ["theory.py", str(tmp_path)])
    example.main()
    assert {path.stem for path in tmp_path.glob("*.png")} == set(example.FIGURES)
