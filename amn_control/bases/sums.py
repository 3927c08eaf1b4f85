"""Networks made of smaller networks."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, override

import numpy as np

from amn_control.bases.basis import Basis
from amn_control.bases.table import Part
from amn_control.checks import whole


class Term(Basis):
    """A basis multiplied by the inputs listed in `times`: a Takagi-Sugeno term."""

    def __init__(self, basis: Basis, times: Sequence[int] | int = (), name: str = "") -> None:
        if not isinstance(basis, Basis):
            raise ValueError(f"a term needs a basis, such as BSpline(...), not {basis!r}")
        self.basis = basis
        self.times = tuple(whole("times", column, 0) for column in np.ravel(times).tolist())
        self.name = str(name)
        super().__init__(basis.size, basis.max_active, sorted({*basis.columns, *self.times}))
        self.inputs = max(self.inputs, basis.inputs)

    @override
    def parts(self) -> list[Part]:
        return [part._replace(times=part.times + self.times) for part in self.basis.parts()]


class Sum(Basis):
    """Sub-networks side by side. `terms[k]`, always a Term, owns the weights `slices[k]`.

    `inputs` is the length of the input vector, for when the last inputs go unused.
    """

    def __init__(self, terms: Sequence[Basis], inputs: int | None = None) -> None:
        self.terms = tuple(term if isinstance(term, Term) else Term(term) for term in terms)
        whole("the number of terms", len(self.terms), 1)
        ends = list(accumulate(term.size for term in self.terms))
        self.slices = tuple(map(slice, [0, *ends], ends))
        columns = sorted({column for term in self.terms for column in term.columns})
        super().__init__(ends[-1], sum(term.max_active for term in self.terms), columns)
        needed = max(term.inputs for term in self.terms)
        self.inputs = needed if inputs is None else whole("inputs", inputs, 0)
        if self.inputs < needed:
            raise ValueError(f"a term reads input {needed - 1}, but inputs is {self.inputs}")

    @override
    def arguments(self) -> dict[str, Any]:
        return {"terms": self.terms, "inputs": self.inputs}

    @override
    def parts(self) -> list[Part]:
        return [part for term in self.terms for part in term.parts()]
