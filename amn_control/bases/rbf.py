"""Radial basis function networks."""

import math
from collections.abc import Sequence
from typing import Any, Self, override

import numpy as np
from numpy.typing import ArrayLike

from amn_control.bases.activation import RBF
from amn_control.bases.basis import Basis, choose_columns
from amn_control.bases.kernels.rbf import FUNCTIONS
from amn_control.bases.table import Part
from amn_control.checks import each, finite, intervals, numbers, one_of, positive, whole

MAX_CENTRES = 100_000
MAX_CLUSTERS = 4096
_PAIRS = 2**25  # k-means holds the distance from every row to every centre
# More rows than this for each centre move the centres little and make k-means slow.
_ROWS_PER_CENTRE = 100


class Rbf(Basis):
    """f(r) around each centre, where r is the distance after dividing each input by its scale.

    gaussian exp(-r^2 / (2 width^2)), linear r, cubic r^3, thin_plate r^2 log r,
    multiquadric sqrt(r^2 + width^2), shifted_log log(r^2 + width^2).
    A width defaults to the mean distance to the `neighbours` nearest centres.
    `normalise` divides the values by the sum of their magnitudes.
    """

    def __init__(
        self,
        centres: ArrayLike,
        widths: ArrayLike | None = None,
        function: str = "gaussian",
        normalise: bool = False,
        inputs: Sequence[int] | None = None,
        scales: ArrayLike = 1.0,
        neighbours: int = 2,
    ) -> None:
        self.centres = _points("centres", centres).copy()
        size, axes = self.centres.shape
        whole("the number of centres", size, 1, MAX_CENTRES)
        self.function = one_of("function", function, FUNCTIONS)
        self.normalise = bool(normalise)
        self.scales = np.array([positive("scales", s) for s in each("scales", scales, axes)])
        self.neighbours = whole("neighbours", neighbours, 1)
        if widths is None:
            widths = _mean_distances(self.centres / self.scales, self.neighbours)
        self.widths = np.array([positive("widths", w) for w in each("widths", widths, size)])
        super().__init__(size, size, choose_columns(inputs, axes))

    @classmethod
    def on_grid(cls, ranges: ArrayLike, counts: int | Sequence[int], **options: Any) -> Self:
        """Evenly spaced centres. Unless `scales` is given, distance is counted in grid steps."""
        low, high = intervals("ranges", ranges).T
        shape = [whole("counts", count, 2) for count in each("counts", counts, len(low))]
        whole("the number of centres", math.prod(shape), 1, MAX_CENTRES)
        steps = (high - low) / (np.array(shape) - 1)
        centres = low + np.indices(shape).reshape(len(shape), -1).T * steps
        return cls(centres, **{"scales": steps, **options})

    @classmethod
    def from_data(cls, X: ArrayLike, count: int, seed: int = 0, **options: Any) -> Self:
        """Centres from k-means. Unless `scales` is given, each input's deviation is its scale."""
        from scipy.cluster.vq import kmeans2

        rows = _points("X", X)
        if (inputs := options.get("inputs")) is not None:
            rows = rows[:, [whole("inputs", column, 0, rows.shape[1] - 1) for column in inputs]]
        count = whole("count", count, 1, MAX_CLUSTERS)
        random = np.random.default_rng(seed)
        # Repeats, as from a robot at rest, must not crowd the other rows out of the subset.
        _, distinct = np.unique(
            (rows * random.random(rows.shape[1])).sum(axis=1), return_index=True
        )
        if len(distinct) < count:
            raise ValueError(f"{count} centres need as many distinct rows, not {len(distinct)}")
        rows = rows[random.permutation(distinct)[: min(_ROWS_PER_CENTRE * count, _PAIRS // count)]]
        scales = options.setdefault("scales", np.where(np.ptp(rows, axis=0), rows.std(axis=0), 1))
        rows = rows / scales
        centres, _ = kmeans2(rows, _spread_out(rows, count, random), minit="matrix")
        return cls(centres * scales, **options)

    @override
    def parts(self) -> list[Part]:
        ints = [len(self.columns), self.size, FUNCTIONS.index(self.function), int(self.normalise)]
        by_input = np.vstack([self.scales, self.centres / self.scales]).T
        return [Part(RBF, self.size, [*ints, *self.columns], np.append(self.widths**2, by_input))]


def _points(name: str, value: ArrayLike) -> np.ndarray:
    array = numbers(name, value)
    return finite(name, array[:, None] if array.ndim == 1 else array, None, None)


def _spread_out(rows: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """The k-means++ start. SciPy's own takes time quadratic in `count`."""
    from scipy.spatial.distance import cdist

    chosen, nearest = [0], np.full(len(rows), np.inf)
    while len(chosen) < count:
        nearest = np.minimum(nearest, cdist(rows[chosen[-1], None], rows, "sqeuclidean")[0])
        summed = np.cumsum(nearest)
        chosen.append(int(np.searchsorted(summed, random.random() * summed[-1])))
    return rows[chosen]


def _mean_distances(centres: np.ndarray, neighbours: int) -> np.ndarray:
    from scipy.spatial import KDTree

    if len(centres) == 1:
        return np.ones(1)
    ranks = range(2, min(neighbours + 1, len(centres)) + 1)
    distances = KDTree(centres).query(centres, k=list(ranks))[0]
    if not distances[:, 0].all():
        raise ValueError("centres must be distinct, unless widths are given")
    return distances.mean(axis=1)
