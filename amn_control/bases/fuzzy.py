"""Neuro-fuzzy networks: lattices whose one-dimensional functions are named fuzzy sets."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, override

import numpy as np
from numpy.typing import ArrayLike

from amn_control.bases.basis import Basis
from amn_control.bases.lattice import GaussianAxis, Lattice, SplineAxis
from amn_control.bases.sums import Sum, Term
from amn_control.checks import finite
from amn_control.described import Described

# By how many sets there are: on one side of zero, and along an input that keeps its sign.
_MAGNITUDES = (
    (),
    ("",),
    ("small", "large"),
    ("small", "medium", "large"),
    ("very small", "small", "medium", "large"),
    ("very small", "small", "medium", "large", "very large"),
    ("tiny", "very small", "small", "medium", "large", "very large"),
    ("tiny", "very small", "small", "medium", "large", "very large", "huge"),
)
_LEVELS = (
    (),
    ("any",),
    ("low", "high"),
    ("low", "medium", "high"),
    ("very low", "low", "high", "very high"),
    ("very low", "low", "medium", "high", "very high"),
)


def plain(name: str) -> str:
    """Return the form in which names are compared: "Elbow/Velocity" is "elbow velocity"."""
    return " ".join(name.casefold().replace("/", " ").replace("_", " ").split())


def set_centres(axis: SplineAxis | GaussianAxis) -> np.ndarray:
    """Return where each set lies. For splines, these weights reproduce the input (Greville)."""
    if isinstance(axis, GaussianAxis):
        return axis.centres
    knots, cells = axis.knots, len(axis.knots) - 1
    inner = np.arange(2 - axis.order, 1) if axis.order > 1 else np.arange(2)
    places, span = np.arange(axis.size)[:, None] + inner, knots[-1] - knots[0]
    if axis.periodic:
        centres = (knots[places % cells] + places // cells * span).mean(axis=1)
        centres[centres < knots[0]] += span
    else:
        centres = knots[places.clip(0, cells)].mean(axis=1)
    return np.where(np.abs(centres) < 1e-12 * span, 0.0, centres)


def name_sets(axis: SplineAxis | GaussianAxis) -> tuple[str, ...]:
    """Return names such as "small positive" or "high", or "about 0.4" where words run out."""
    centres = set_centres(axis)
    ordered = np.sort(centres)
    below, above = int(np.sum(centres < 0)), int(np.sum(centres > 0))
    if below and above and max(below, above) < len(_MAGNITUDES):
        names = [f"{size} negative".strip() for size in reversed(_MAGNITUDES[below])]
        names += ["zero"] * (len(centres) - below - above)
        names += [f"{size} positive".strip() for size in _MAGNITUDES[above]]
    elif len(centres) < len(_LEVELS):
        names = list(_LEVELS[len(centres)])
    else:
        for digits in range(3, 18):
            names = [f"about {centre:.{digits}g}" if centre else "zero" for centre in ordered]
            if len(set(names)) == len(names):
                break
    return tuple(names[rank] for rank in np.argsort(np.argsort(centres)))


class FuzzyVariable(Described):
    """A named signal, and a name for each function of `axis`. By default `name_sets` gives them."""

    def __init__(
        self, name: str, axis: SplineAxis | GaussianAxis, sets: Sequence[str] | None = None
    ) -> None:
        if not isinstance(axis, SplineAxis | GaussianAxis):
            raise ValueError(f"axis must be a SplineAxis or a GaussianAxis, not {axis!r}")
        self.name, self.axis = str(name), axis
        self.sets = name_sets(axis) if sets is None else tuple(map(str, sets))
        if not len(self.sets) == len(set(map(plain, self.sets))) == axis.size:
            raise ValueError(f"{name} needs {axis.size} distinct set names, not {list(self.sets)}")
        self.centres = set_centres(axis)

    @classmethod
    def triangular(cls, name: str, peaks: Mapping[str, float]) -> Self:
        """Sets that each fall to zero at their neighbours' peaks."""
        sets = sorted(peaks, key=peaks.__getitem__)
        return cls(name, SplineAxis([peaks[each] for each in sets]), sets)

    @classmethod
    def gaussian(cls, name: str, centres: Mapping[str, float], widths: ArrayLike) -> Self:
        """Gaussian sets, normalised to sum to one. `widths` is one deviation, or one for each."""
        return cls(name, GaussianAxis(list(centres.values()), widths), list(centres))

    def memberships(self, values: ArrayLike) -> np.ndarray:
        """Return each value's degree of membership of each set: (values, sets)."""
        return Lattice([self.axis]).design(values).toarray()

    def to_confidences(self, weights: ArrayLike) -> np.ndarray:
        """Spread each weight over these output sets, so that `to_weights` returns it exactly."""
        axis, values = self.axis, finite("weights", weights, None)
        if not isinstance(axis, SplineAxis) or axis.order < 2 or axis.periodic:
            raise ValueError(
                f"{self.name} cannot hold weights without loss: output sets must be B-splines of "
                "order 2 to 4 that are not periodic"
            )
        if ((values < axis.knots[0]) | (values > axis.knots[-1])).any():
            raise ValueError(
                f"the sets of {self.name} span {axis.knots[0]:g} to {axis.knots[-1]:g}, but the "
                f"weights span {values.min():g} to {values.max():g}"
            )
        return self.memberships(values)

    def to_weights(self, confidences: ArrayLike) -> np.ndarray:
        """Return each row's centre of gravity: (rules, sets) to (rules,)."""
        table = finite("confidences", confidences, None, len(self.sets))
        if (table < 0).any() or not table.any(axis=1).all():
            raise ValueError("confidences must not be negative, and each row needs one above 0")
        return table @ self.centres / table.sum(axis=1)


class NeuroFuzzy(Lattice):
    """One rule for each choice of a set per variable. AND is the product; a weight is a THEN."""

    def __init__(
        self, variables: Sequence[FuzzyVariable], inputs: Sequence[int] | None = None
    ) -> None:
        self.variables = tuple(variables)
        if not all(isinstance(variable, FuzzyVariable) for variable in self.variables):
            raise ValueError(f"variables must each be a FuzzyVariable, not {variables!r}")
        super().__init__([variable.axis for variable in self.variables], inputs)

    @override
    def arguments(self) -> dict[str, Any]:
        return {"variables": self.variables, "inputs": self.columns}


def takagi_sugeno(rules: Basis, inputs: Sequence[int] | None = None) -> Sum:
    """Give each rule a consequent that is linear in `inputs`, by default those that it tests."""
    slopes = rules.columns if inputs is None else inputs
    return Sum([rules, *(Term(rules, times=column) for column in slopes)])
