"""What holds for every basis with every rule."""

import copy

import numpy as np
import pytest
from networks import BASES, KNOTS, RULES, data

from amn_control import FuzzyVariable, Learner, NeuroFuzzy, Nlms, SplineAxis

FUZZY = NeuroFuzzy([FuzzyVariable(name, SplineAxis(KNOTS)) for name in "abc"])
EVERY_BASIS = BASES | {"neuro_fuzzy": FUZZY}


@pytest.fixture(params=["one", "shared", "separate"])
def outputs(request):
    return request.param


@pytest.fixture(params=list(EVERY_BASIS))
def basis(request):
    return EVERY_BASIS[request.param]


@pytest.fixture(params=list(RULES))
def learner(request, basis, outputs):
    prior = None
    if outputs == "separate":
        prior = np.random.default_rng(0).uniform(0.5, 1, (2, basis.size))
        prior[1, 1::5] = 0
    count = {"one": 1, "shared": 5, "separate": 2}[outputs]
    return Learner(basis, RULES[request.param], count, prior)


def assert_same_state(first, second):
    np.testing.assert_equal(first.to_contents(), second.to_contents())


def test_contract(learner, tmp_path):
    X, Y = data(70, learner.outputs)
    check_batch_equals_single_calls(learner, X[:43], Y[:43])
    check_bad_input_changes_nothing(learner, X[:5], Y[:5])
    check_twins_go_on_identically(learner, X[43:], Y[43:], tmp_path / "model.npz")

    design = learner.basis.design(X)
    np.testing.assert_allclose(learner.predict(X), design @ learner.weights, atol=1e-10)
    assert np.mean((learner.predict(X) - Y) ** 2) < np.mean(Y**2)
    np.testing.assert_allclose(learner.support, abs(design).toarray().sum(axis=0))
    assert not learner.memory.weights.T[learner.prior * np.ones((learner.outputs, 1)) == 0].any()

    fresh = Learner(learner.basis, learner.rule, learner.outputs, learner.prior)
    assert learner.variance(X).shape == Y.shape
    assert (learner.variance(X) < fresh.variance(X)).all()
    learner.reset()
    np.testing.assert_array_equal(learner.learn_many(X, Y), fresh.learn_many(X, Y))


def check_batch_equals_single_calls(learner, X, Y):
    single = learner.copy()
    before = []
    for x, y in zip(X, Y, strict=True):
        expected = single.predict_one(x)
        before.append(single.learn_one(x, y))
        np.testing.assert_array_equal(before[-1], expected)
    np.testing.assert_array_equal(learner.learn_many(X, Y), before)
    assert_same_state(learner, single)


def check_bad_input_changes_nothing(learner, X, Y):
    untouched = learner.copy()
    bad_X, bad_Y = X.copy(), Y.copy()
    bad_X[-1, 1], bad_Y[-1] = np.nan, np.inf
    for call, arguments, message in [
        (learner.learn_one, (bad_X[-1], Y[0]), r"x\[1\] is nan"),
        (learner.learn_one, (X[0], bad_Y[-1]), "y must be finite"),
        (learner.learn_one, (X[0, :2], Y[0]), r"x must have shape \(3,\)"),
        (learner.learn_one, (X[0], np.zeros(9)), "y must have shape"),
        (learner.learn_one, (X[0], Y[0] + 1e200), "too large"),
        (learner.learn_many, (bad_X, Y), r"X\[4, 1\] is nan"),
        (learner.learn_many, (X, bad_Y), "Y must be finite"),
        (learner.learn_many, (X, Y[:-1]), "Y must have shape"),
        (learner.predict_one, (bad_X[-1],), "x must be finite"),
        (learner.predict, (X.T,), r"X must have shape \(any, 3\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            call(*arguments)
    assert_same_state(learner, untouched)


def check_twins_go_on_identically(learner, X, Y, path):
    learner.save(path)
    twins = [Learner.load(path), learner.copy(), copy.deepcopy(learner)]
    expected = learner.learn_many(X, Y)
    for twin in twins:
        np.testing.assert_array_equal(twin.learn_many(X, Y), expected)
        assert_same_state(twin, learner)


def test_indices_are_distinct_and_in_range_anywhere(basis):
    random = np.random.default_rng(0)
    for x in random.choice([0, 1, 1 / 3, -1e-17, 0.4, -3, 7, 1e30, -1e300], (200, 3)):
        indices, _ = basis.activate(x)
        assert len(set(indices)) == len(indices) <= basis.max_active
        assert set(indices) <= set(range(basis.size))


@pytest.mark.parametrize(
    "x",
    [
        [0, 1, 0],
        (0.0, 1.0, 0.0),
        np.array([0, 1, 0]),
        np.array([False, True, False]),
        np.array([0, 1, 0], np.float32),
        np.array([0, 1, 0], ">f8"),
        np.array([0.0, 9, 1, 9, 0])[::-2],
        np.frombuffer(np.array([0.0, 1, 0]).tobytes()),
    ],
)
@pytest.mark.parametrize("y", [2, 2.0, np.float32(2), [2], np.array(2.0)])
def test_any_way_of_writing_a_sample_gives_the_same_result(x, y):
    given, plain = (Learner(BASES["sum"], Nlms(1)) for _ in range(2))
    plain.learn_one(np.array([0.0, 1, 0]), 2.0)
    given.learn_one(x, y)
    assert_same_state(given, plain)
    assert given.predict_one(x) == given.predict([x])[0] == pytest.approx(2)


@pytest.mark.parametrize(
    "bad", [None, "1", ["0", "1", "0"], {0: 1}, np.zeros((3, 3)), [1j, 0, 0], [[0], 1, 0]]
)
def test_what_is_not_a_sample_is_refused(bad):
    learner = Learner(BASES["bspline"], Nlms())
    with pytest.raises(ValueError, match="x must"):
        learner.learn_one(bad, 1.0)
    with pytest.raises(ValueError, match="y must"):
        learner.learn_one(np.zeros(3), bad)
    assert not learner.weights.any()


def test_nothing_that_the_kernels_rely_on_can_be_replaced(basis):
    learner = Learner(basis, Nlms())
    X, y = data(5)
    learner.learn_many(X, y)
    for owner, names in [
        (learner, ["basis", "rule", "outputs", "prior", "memory"]),
        (learner.rule, ["kind", *vars(learner.rule)]),
        (basis, list(vars(basis))),
    ]:
        for name in names:
            with pytest.raises(AttributeError, match=f"{name} is fixed"):
                setattr(owner, name, 10**6)
            with pytest.raises(AttributeError, match=f"{name} is fixed"):
                delattr(owner, name)


def test_empty_and_read_only_batches():
    learner = Learner(BASES["bspline"], Nlms())
    X, y = data(5)
    X.flags.writeable = y.flags.writeable = False
    assert learner.learn_many(X[:0], y[:0]).shape == learner.predict(X[:0]).shape == (0,)
    learner.learn_many(X, y)
    np.testing.assert_allclose(learner.predict(X), learner.basis.design(X) @ learner.weights)
