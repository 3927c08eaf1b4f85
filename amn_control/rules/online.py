"""The online learning rules, as users choose them. phi is the vector of basis values."""

from typing import Any, override

from amn_control.checks import one_of, positive, whole
from amn_control.described import Described
from amn_control.jit.records import Rows, rows_of
from amn_control.rules.memory import RuleKind, RuleSettings, Unstable

MAX_BUDGET = 16_384


class Rule(Described):
    """A rule holds settings only, so learners can share one."""

    kind: RuleKind
    initial_covariance = 1.0

    def settings(self) -> Rows[RuleSettings]:
        """The record that the kernels read."""
        rows = rows_of(RuleSettings)
        for name, value in self._fields().items():
            setattr(rows[0], name, value)
        return rows

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name, 0) for name in RuleSettings.__annotations__}


class _GradientRule(Rule):
    def __init__(self, dead_zone: float, initialise: bool) -> None:
        self.dead_zone = positive("dead_zone", dead_zone, or_zero=True)
        self.initialise = bool(initialise)


class Lms(_GradientRule):
    """w += rate * error * phi, which is stable while rate < 2 / |phi|^2.

    A sample that breaks the bound is refused with an error (`unstable="refuse"`), learned
    at the rate 1 / |phi|^2 ("limit"), or learned as it is ("allow").
    Errors shrink by `dead_zone`. With `initialise`, a weight takes the target when first active.
    """

    kind = RuleKind.LMS

    def __init__(
        self,
        rate: float = 0.5,
        dead_zone: float = 0.0,
        initialise: bool = False,
        unstable: str = "refuse",
    ) -> None:
        super().__init__(dead_zone, initialise)
        self.rate = positive("rate", rate, or_zero=True)
        self.unstable = one_of("unstable", unstable, [choice.name.lower() for choice in Unstable])

    @override
    def _fields(self) -> dict[str, Any]:
        return super()._fields() | {"unstable": Unstable[self.unstable.upper()]}


class Nlms(_GradientRule):
    """w += rate * error * phi / |phi|^2, with 0 < rate < 2.

    Where the values' magnitudes sum to less than `faint`, as far from every Gaussian, the step
    shrinks by the square of that ratio. It would otherwise grow without bound.
    Each update also relearns `replay` samples drawn from the latest `capacity`.
    `dead_zone` and `initialise` are as for Lms.
    """

    kind = RuleKind.NLMS

    def __init__(
        self,
        rate: float = 0.5,
        dead_zone: float = 0.0,
        initialise: bool = False,
        replay: int = 0,
        capacity: int = 2000,
        faint: float = 0.1,
    ) -> None:
        super().__init__(dead_zone, initialise)
        self.rate = positive("rate", rate, below=2)
        self.replay = whole("replay", replay, 0, 10_000)
        self.capacity = whole("capacity", capacity, 1)
        self.faint = positive("faint", faint, or_zero=True)

    @override
    def _fields(self) -> dict[str, Any]:
        return super()._fields() | {"capacity": self.capacity if self.replay else 0}


class StochasticApproximation(_GradientRule):
    """NLMS in which function i has its own rate, rate / (1 + support_i / half_life).

    Its support is the sum of its past values, so the rate decays only where there was data.
    """

    kind = RuleKind.STOCHASTIC

    def __init__(
        self,
        rate: float = 1.0,
        half_life: float = 10.0,
        dead_zone: float = 0.0,
        initialise: bool = False,
        faint: float = 0.1,
    ) -> None:
        super().__init__(dead_zone, initialise)
        self.rate = positive("rate", rate, below=2)
        self.half_life = positive("half_life", half_life)
        self.faint = positive("faint", faint, or_zero=True)


class Rls(Rule):
    """Recursive least squares. With forgetting 1, it is ridge regression at 1 / initial_covariance.

    Forgetting acts only along each sample's own direction and never lifts a variance above its
    start, so it cannot wind up. The first `budget` functions to be visited get a row of the
    covariance matrix, and later ones only a variance.
    """

    kind = RuleKind.RLS

    def __init__(
        self, initial_covariance: float = 1e3, forgetting: float = 1.0, budget: int = 4096
    ) -> None:
        self.initial_covariance = positive("initial_covariance", initial_covariance)
        self.forgetting = positive("forgetting", forgetting)
        if self.forgetting > 1:
            raise ValueError(f"forgetting must be above 0 and at most 1, not {forgetting!r}")
        self.budget = whole("budget", budget, 0, MAX_BUDGET)


class Ud(Rls):
    """Rls with Bierman's factors P = U D U'. It is slower, and holds on ill-conditioned data."""

    kind = RuleKind.UD
