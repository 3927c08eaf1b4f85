import numpy as np
import pytest
from scipy import sparse

from amn_control.learning import analysis
from amn_control.learning.analysis_advice import advise

RNG = np.random.default_rng(0)
A = RNG.normal(size=(60, 7)) * (RNG.random((60, 7)) < 0.6) + np.eye(7)[RNG.integers(7, size=60)]
E = RNG.normal(size=60)
NORMS = (A**2).sum(axis=1)


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sparse.csr_matrix])
def test_figures_equal_their_dense_definitions(form):
    rows, unit = form(A), A / np.sqrt(NORMS)[:, None]
    assert analysis.mse(E) == pytest.approx(E @ E / 60)
    assert analysis.normalised_mse(E, rows) == pytest.approx(np.mean(E**2 / NORMS))
    assert analysis.autocorrelation(rows).toarray() == pytest.approx(A.T @ A / 60)
    assert analysis.condition_number(rows) == pytest.approx(np.linalg.cond(A) ** 2)
    assert analysis.condition_number(rows, True) == pytest.approx(np.linalg.cond(unit) ** 2)
    angles = np.arccos((unit[1:] * unit[:-1]).sum(axis=1).clip(-1, 1))
    assert analysis.orthogonality(rows) == pytest.approx(np.mean(np.sin(angles) ** 2))
    moved = (A @ A.T / NORMS)[~np.eye(60, dtype=bool)]
    assert analysis.interference(rows) == pytest.approx(np.sqrt(np.mean(moved**2)))
    assert analysis.gradient_noise(E, rows) == pytest.approx(np.cov(A.T * E, bias=True))
    assert analysis.lms_rate_bound(rows) == pytest.approx(2 / NORMS.max())


def test_errors_of_several_outputs_are_scored_apart():
    both = np.column_stack([E, 2 * E])
    assert analysis.normalised_mse(both, A) == pytest.approx(
        analysis.normalised_mse(E, A) * np.array([1, 4])
    )


def test_unused_and_redundant_functions_leave_the_condition_number_finite():
    padded = np.column_stack([A, np.zeros(60), A])
    assert analysis.condition_number(padded) == pytest.approx(analysis.condition_number(A))


def test_extremes_of_orthogonality_and_interference():
    assert analysis.orthogonality(np.eye(5)) == 1
    assert analysis.interference(np.eye(5)) == pytest.approx(0, abs=1e-6)
    assert analysis.orthogonality(np.ones((5, 3))) == pytest.approx(0)
    assert analysis.interference(np.ones((5, 3))) == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analysis.mse([]), "errors must be"),
        (lambda: analysis.mse([np.nan]), "finite"),
        (lambda: analysis.normalised_mse(E[:5], A), "5 errors for 60"),
        (lambda: analysis.orthogonality(A[:1]), "at least 2"),
        (lambda: analysis.condition_number(A * np.nan), "finite"),
        (lambda: analysis.condition_number(A * 0), "no basis function"),
        (lambda: analysis.condition_number(sparse.eye(5000)), "limit is 4096"),
        (lambda: analysis.gradient_noise(A, A), "one output"),
        (lambda: analysis.capture_radius(E, A, 2), "between 0 and 2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_advice_depends_on_the_rule():
    slow_motion = np.column_stack([np.ones(200), np.linspace(0, 1, 200)])
    parallel = analysis.orthogonality(slow_motion)
    assert advise("nlms", orthogonality=parallel) == (
        "inputs nearly parallel: NLMS will be slow, use rls",
    )
    assert advise("rls", orthogonality=parallel) == ()
    assert "use ud" in advise("rls", condition_number=1e12)[0]
    assert advise("ud", condition_number=1e12) == ()


@pytest.mark.parametrize(
    ("figure", "good", "bad"),
    [
        ("condition_number", 10, 1e5),
        ("interference", 0.1, 0.9),
        ("error_ratio", 0.5, 1.5),
        ("noise_share", 0.01, 0.5),
        ("unexplained", 0.01, 0.9),
        ("coverage", 0.8, 0.02),
        ("budget_used", 0.5, 1),
    ],
)
def test_each_figure_alone_leads_to_advice_only_when_bad(figure, good, bad):
    assert advise("lms", **{figure: good}) == ()
    assert len(advise("lms", **{figure: bad})) == 1
