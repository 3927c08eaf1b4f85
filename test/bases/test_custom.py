import numpy as np
import pytest
from networks import Harmonics

from amn_control import Basis, CustomBasis, Learner, Rls


class Faulty(CustomBasis):
    """The input chooses the mistake."""

    def __init__(self):
        super().__init__(size=5, inputs=[0], max_active=2)

    @staticmethod
    def evaluate(x, parameters, indices, values):
        indices[0], indices[1] = 1, x[0]
        values[:] = 1.0
        if x[0] == 2:
            values[2] = 1.0
        return 3 if x[0] == 3 else 2


def test_gives_the_users_values():
    X = np.random.default_rng(0).random((20, 2))
    expected = np.cos(np.pi * X[:, 1:] * np.arange(3))
    np.testing.assert_allclose(Harmonics(3, inputs=[1]).design(X).toarray(), expected)


@pytest.mark.parametrize("mistake", [-1, 1, 2, 3, 5])
def test_a_mistake_is_an_error_and_changes_nothing(mistake):
    learner = Learner(Faulty(), Rls())
    with pytest.raises(ValueError, match="basis values"):
        learner.learn_one(mistake, 1.0)
    with pytest.raises(ValueError, match="basis values"):
        learner.predict_one(mistake)
    assert learner.health().visited == 0
    learner.learn_one(4, 1.0)
    assert np.flatnonzero(learner.weights).tolist() == [1, 4]


def test_code_that_cannot_be_compiled_is_named():
    class Unfinished(CustomBasis):
        @staticmethod
        def evaluate(x, parameters, indices, values):
            return open("file")

    with pytest.raises(ValueError, match=r"Unfinished\.evaluate must be"):
        Unfinished(1, [0])


def test_a_spec_of_an_unknown_class_says_what_to_do():
    with pytest.raises(ValueError, match=r"unknown basis 'Wavelets': import the module"):
        Basis.from_spec({"type": "Wavelets"})


def test_an_argument_that_was_not_kept_is_named():
    class Forgetful(Harmonics):
        def __init__(self, count):
            super().__init__(count)
            del self.count

    basis = Forgetful(3)
    with pytest.raises(ValueError, match="keep count in attributes"):
        basis.to_spec()
