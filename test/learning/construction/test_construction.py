import numpy as np
import pytest

from amn_control import Learner, construct


def friedman(X):
    x1, x2, x3, x4, x5 = X.T[:5]
    return 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5


def found(truth, seed=0, inputs=4, noise=0.1, low=-1, **options):
    """Return the construction from 1,000 noisy rows, and its MSE on fresh, clean ones."""
    rng = np.random.default_rng(seed)
    X, unseen = rng.uniform(low, 1, (1000, inputs)), rng.uniform(low, 1, (2000, inputs))
    result = construct(X, truth(X) + noise * rng.normal(size=1000), **options)
    return result, np.mean((result.learner.predict(unseen) - truth(unseen)) ** 2)


@pytest.mark.parametrize("selection", ["validation", "bic"])
def test_friedman_structure_is_found_in_nine_of_ten_seeds(selection):
    runs = [found(friedman, seed, 10, 1.0, 0, selection=selection) for seed in range(10)]
    exact = [(0, 1), (2,), (3,), (4,)]
    assert sum(result.structure() == exact and mse <= 0.1 for result, mse in runs) >= 9


@pytest.mark.parametrize("selection", ["validation", "bic"])
@pytest.mark.parametrize(
    ("truth", "structure"),
    [
        (lambda X: 0 * X[:, 0], []),
        (lambda X: X[:, 0] * X[:, 3], [(0, 3)]),
        (lambda X: np.cos(5 * np.pi * X[:, 1]), [(1,)]),
        (lambda X: np.tanh(X[:, 2] / 0.03) + X[:, 0], [(0,), (2,)]),
        (lambda X: 3 * X[:, 0] * X[:, 1] * X[:, 2], [(0, 1, 2)]),
    ],
    ids=["noise", "product", "wave", "friction", "triple product"],
)
def test_effects_with_no_linear_trend_are_found(truth, structure, selection):
    result, mse = found(truth, selection=selection)
    assert result.structure() == structure
    assert mse < 0.003


def test_the_search_prunes_what_a_better_input_explains():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(1000, 4))
    y = parts.sum(axis=1) + 0.1 * rng.normal(size=1000)
    X = np.column_stack([parts, parts.sum(axis=1) + 0.5 * rng.normal(size=1000)])
    result = construct(X, y, names=[*"abcd", "proxy"])
    assert result.steps[0][1].structure[0][-1].input == 4
    assert str(result) == "{a} + {b} + {c} + {d}"


def test_blocks_reject_inputs_that_only_drift_along_with_the_noise():
    def drift(rng, columns):
        steps = rng.normal(size=(1040, columns))
        return np.column_stack([np.convolve(s, np.ones(41) / 41**0.5, "valid") for s in steps.T])

    sizes = {"validation": 0, "bic": 0}
    for seed in range(3):
        signals = drift(np.random.default_rng(seed), 4)
        X, y = signals[:, :3], signals[:, 0] + 0.3 * signals[:, 3]
        for selection in sizes:
            sizes[selection] += construct(X, y, selection=selection).learner.basis.size
    assert sizes["validation"] < sizes["bic"] / 2


def test_each_output_gets_its_own_structure_and_goes_on_learning(tmp_path):
    X = np.random.default_rng(0).uniform(-1, 1, (600, 3))
    X[:, 2] = 4.0
    Y = np.column_stack([1e6 + X[:, 0] ** 2, 1e-6 * X[:, 1], np.full(600, 0.1)])
    result = construct(X, Y)
    assert str(result) == "{x0}\n{x1}\nconstant"
    result.learner.save(tmp_path / "model.npz")
    learner = Learner.load(tmp_path / "model.npz")
    assert (np.abs(learner.predict(X) - Y).max(axis=0) < [1e-3, 1e-9, 1e-9]).all()
    learner.learn_many(X, Y + 2)
    assert learner.predict(X) == pytest.approx(Y + 1, abs=0.01)


def test_an_angle_is_continuous_where_it_wraps():
    q = np.random.default_rng(0).uniform(-20, 20, 800)
    learner = construct(q, np.sin(q), angles=[0]).learner
    assert learner.predict([3.1415, -3.1415, 7]) == pytest.approx([0, 0, np.sin(7)], abs=2e-3)


def test_inputs_with_few_values_and_long_logs_are_handled():
    X = np.random.default_rng(0).integers(0, 3, (50_000, 2)).astype(float)
    y = np.array([1.0, 5, 2])[X[:, 0].astype(int)]
    result = construct(X, y)
    assert result.structure() == [(0,)]
    assert result.learner.predict(X) == pytest.approx(y, abs=1e-3)
    assert result.learner.support[0] == 50_000


def test_a_short_motion_after_a_long_standstill_is_found():
    rng = np.random.default_rng(0)
    motion = np.sin(np.outer(np.arange(2000) / 50, [1, 1.7]))
    X = np.vstack([np.zeros((50_000, 2)), motion]) + rng.normal(0, 0.002, (52_000, 2))
    result = construct(X, np.sin(3 * X[:, 0]) + rng.normal(0, 0.05, len(X)))
    assert result.structure() == [(0,)]
    assert result.learner.predict(motion) == pytest.approx(np.sin(3 * motion[:, 0]), abs=0.05)


def test_limits_hold():
    result, _ = found(friedman, inputs=5, max_order=2, max_inputs=1, max_size=14)
    assert result.learner.basis.size <= 14
    assert {term.basis.order for term in result.learner.basis.terms[1:]} <= {(1,), (2,)}


def test_progress_is_shown_on_request(capsys):
    found(lambda X: X[:, 0])
    assert not capsys.readouterr().err
    found(lambda X: X[:, 0], progress=True)
    assert "candidates" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Y": np.ones(29)}, "Y must have shape"),
        ({"X": np.full((30, 2), np.nan)}, "X must be finite"),
        ({"X": np.ones((5, 2)), "Y": np.ones(5)}, "number of rows"),
        ({"X": np.ones((30, 200))}, "1 to 128"),
        ({"selection": "best"}, "validation, bic"),
        ({"names": ["a"]}, "each of the 2 inputs"),
        ({"angles": [2]}, "angles"),
        ({"max_order": 5}, "max_order"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        construct(**{"X": np.ones((30, 2)), "Y": np.ones(30)} | change)
