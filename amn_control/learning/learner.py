"""A basis, a learning rule and the weights that they learn."""

from collections.abc import Mapping
from math import isnan
from typing import Any, NamedTuple, Self, override

import numpy as np
from numpy.typing import ArrayLike

from amn_control.bases.basis import Basis
from amn_control.checks import FLOAT, finite, numbers, sample, samples, vector, whole
from amn_control.fixed import Fixed
from amn_control.learning.loops import Loops, channel_health, reopen_channel
from amn_control.learning.model_file import PathLike, naming, read_model, write_model
from amn_control.rules.memory import Memory, allocate
from amn_control.rules.online import Lms, Rls, Rule
from amn_control.rules.state import (
    copy_memory,
    from_arrays,
    get_covariance,
    indices_below,
    set_covariance,
    to_arrays,
)

# The compiled entry points check lengths and values, but not types.
_ARRAY = np.ndarray
_NOT_FINITE = "the basis values, the weights or the error are not finite or too large"


class Health(NamedTuple):
    """The functions visited, and the range of their variance over their prior variance."""

    visited: int
    smallest: float
    largest: float


class Learner(Fixed):
    """y = sum of weight * basis function, learned one sample at a time.

    `prior` holds each function's relative prior variance, as (size,) or (outputs, size).
    The second form gives each output its own covariance. A function whose prior is 0 never learns.
    With one output, predictions are numbers; with more, they are rows.
    """

    def __init__(
        self, basis: Basis, rule: Rule, outputs: int = 1, prior: ArrayLike | None = None
    ) -> None:
        if not isinstance(basis, Basis):
            raise ValueError(f"basis must be a basis, such as BSpline(...), not {basis!r}")
        if not isinstance(rule, Rule):
            raise ValueError(f"rule must be a learning rule, such as Nlms() or Rls(), not {rule!r}")
        self.basis, self.rule = basis, rule
        self.outputs = whole("outputs", outputs, 1)
        given = np.ones(basis.size) if prior is None else numbers("prior", prior).copy()
        self.prior = finite("prior", given, *(self.outputs,) * (given.ndim > 1), basis.size)
        if (self.prior < 0).any():
            raise ValueError("prior must not be negative")
        self.prior.flags.writeable = False
        self.memory = self._fresh_memory()
        self._loops = Loops(basis, self.memory)

    @override
    def _is_fixed(self, name: str) -> bool:
        return name in ("basis", "rule", "outputs", "prior", "memory")

    def _fresh_memory(self) -> Memory:
        prior = np.atleast_2d(self.prior) * self.rule.initial_covariance
        return allocate(self.rule.settings(), prior, self.outputs, self.basis.max_active)

    @property
    def weights(self) -> np.ndarray:
        """(size,) for one output, else (size, outputs). Writing to it sets the weights."""
        return self._squeezed(self.memory.weights)

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        self.memory.weights[:] = samples("weights", weights, self.outputs, self.basis.size)

    @property
    def support(self) -> np.ndarray:
        """Each function's summed magnitude over the samples learned: how much data it has seen."""
        return self.memory.support.max(axis=0)

    def _squeezed(self, table: np.ndarray) -> np.ndarray:
        return table[:, 0] if self.outputs == 1 else table

    def learn_one(self, x: Any, y: Any) -> Any:
        """Learn one sample, and return the prediction made before the update."""
        loops = self._loops
        if type(x) is not _ARRAY or x.dtype is not FLOAT or x.ndim != 1:
            x = vector("x", x, self.basis.inputs)
        if self.outputs == 1:
            number = y if isinstance(y, float) else vector("y", y, 1)[0]
            predicted = loops.learn_number(loops.address, x, number)
            if not isnan(predicted):
                return predicted
        else:
            if type(y) is not _ARRAY or y.dtype is not FLOAT or y.ndim != 1:
                y = vector("y", y, self.outputs)
            if loops.learn_vector(loops.address, x, y):
                return loops.predicted.copy()
        x, y = sample("x", x, self.basis.inputs), sample("y", y, self.outputs)
        raise ValueError(self._refusal(x))

    def predict_one(self, x: Any) -> Any:
        loops = self._loops
        if type(x) is not _ARRAY or x.dtype is not FLOAT or x.ndim != 1:
            x = vector("x", x, self.basis.inputs)
        first = loops.predict_one(loops.address, x)
        if isnan(first):
            return self.predict(sample("x", x, self.basis.inputs)[None])[0]
        return first if self.outputs == 1 else loops.predicted.copy()

    def learn_many(self, X: ArrayLike, Y: ArrayLike) -> np.ndarray:
        """`learn_one` on each row in turn. A bad shape or a NaN anywhere changes nothing."""
        X = samples("X", X, self.basis.inputs)
        Y = samples("Y", Y, self.outputs, len(X))
        out = np.empty(Y.shape)
        if (learned := self._loops.learn_rows(self._loops.address, X, Y, out)) < len(X):
            cause = self._refusal(X[learned])
            raise ValueError(f"row {learned}: {cause}; only the rows before it were learned")
        return self._squeezed(out)

    def _refusal(self, x: np.ndarray) -> str:
        indices, values = self.basis.activate(x)
        norm = (self.memory.prior[:, indices] @ values**2).max()
        if isinstance(self.rule, Lms) and self.rule.rate * norm >= 2:
            return f"the LMS rate {self.rule.rate:g} is unstable: it must be below {2 / norm:.4g}"
        return _NOT_FINITE

    def predict(self, X: ArrayLike) -> np.ndarray:
        X = samples("X", X, self.basis.inputs)
        out = np.empty((len(X), self.outputs))
        self._loops.predict_rows(self._loops.address, X, out)
        if np.isnan(out).any():
            raise ValueError(f"row {np.argwhere(np.isnan(out))[0, 0]}: {_NOT_FINITE}")
        return self._squeezed(out)

    def variance(self, X: ArrayLike) -> np.ndarray:
        """Each prediction's variance over the noise variance, in the shape of `predict`."""
        X = samples("X", X, self.basis.inputs)
        out = np.empty((len(X), self.outputs))
        self._loops.variance_rows(self._loops.address, X, out)
        out[:, len(self.memory.prior) :] = out[:, :1]
        return self._squeezed(out)

    def _channel(self, output: int) -> int:
        return whole("output", output, 0, self.outputs - 1) % len(self.memory.prior)

    def health(self, output: int = 0) -> Health:
        return Health(*channel_health(self.memory, self._channel(output)))

    def covariance(self, output: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The functions that have a covariance row, and the matrix over them."""
        if not isinstance(self.rule, Rls):
            raise ValueError(f"only Rls and Ud have a covariance, not {type(self.rule).__name__}")
        return get_covariance(self.memory, self._channel(output))

    def reopen(self, amounts: ArrayLike) -> None:
        """Add to each function's variance, up to its prior, so that it learns quickly again."""
        amounts = finite("amounts", amounts, self.basis.size)
        for channel in range(len(self.memory.prior)):
            reopen_channel(self.memory, channel, amounts)

    def start_from(
        self,
        weights: ArrayLike,
        covariance: Any = None,
        functions: Any = None,
        support: ArrayLike | None = None,
    ) -> None:
        """Replace all that was learned, for example by the result of batch least squares.

        `covariance` is P, in units of the noise variance, over `functions` (by default all whose
        prior is not 0), most important first. Others start from their prior. With a prior for
        each output, both are lists with an entry for each. Gradient rules ignore them.
        """
        fresh = self._fresh_memory()
        fresh.weights[:] = samples("weights", weights, self.outputs, self.basis.size)
        if support is not None:
            fresh.support[:] = finite("support", support, self.basis.size)
        if covariance is not None and isinstance(self.rule, Rls):
            if self.prior.ndim == 1:
                covariance, functions = [covariance], None if functions is None else [functions]
            if functions is None:
                functions = [np.flatnonzero(prior) for prior in fresh.prior]
            if not len(covariance) == len(functions) == len(fresh.prior):
                raise ValueError("covariance and functions need an entry for each output")
            for channel, listed in enumerate(functions):
                listed = indices_below("functions", listed, self.basis.size, None)
                matrix = finite("covariance", covariance[channel], len(listed), len(listed))
                set_covariance(fresh, channel, listed, matrix)
        copy_memory(fresh, self.memory)

    def reset(self) -> None:
        """Forget everything, in place."""
        copy_memory(self._fresh_memory(), self.memory)

    def copy(self) -> "Learner":
        """An independent learner that goes on exactly as this one would."""
        twin = Learner(self.basis, self.rule, self.outputs, self.prior)
        copy_memory(self.memory, twin.memory)
        return twin

    def to_contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The header and arrays of a model file. The arrays may be views of the live memory."""
        header = {
            "basis": self.basis.to_spec(),
            "rule": self.rule.to_spec(),
            "outputs": self.outputs,
        }
        return header, {"prior": self.prior, **to_arrays(self.memory)}

    @classmethod
    def from_contents(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        basis, rule = Basis.from_spec(header["basis"]), Rule.from_spec(header["rule"])
        learner = cls(basis, rule, header["outputs"], arrays["prior"])
        from_arrays(learner.memory, arrays)
        return learner

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_contents, self.to_contents()

    def save(self, path: PathLike) -> None:
        write_model(path, *self.to_contents())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        contents = read_model(path)
        with naming(path):
            return cls.from_contents(*contents)
