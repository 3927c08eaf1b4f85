"""The greedy search of ASMOD and ABBMOD: take the best growing or pruning move until none helps."""

import math
from collections.abc import Callable
from typing import NamedTuple

from amn_control.learning.construction.moves import Move, Moves, Structure
from amn_control.learning.construction.score import Scorer

_STAY = Move("start", (), ())
_RIDGES = (1e-6, 1e3)
_RIDGE_STEP = 4.0
_WORTH_A_STEP = 5e-4  # of the score


class Step(NamedTuple):
    move: str
    structure: Structure
    ridge: float  # noise variance over the prior variance of a weight
    score: float
    error: float  # MSE over the target's variance


def search(scorer: Scorer, moves: Moves, max_size: int, tick: Callable[[Step], None]) -> list[Step]:
    """Return the steps taken. `tick` hears the latest step after each candidate."""
    steps = [Step(_STAY.name, (), 1e-2, *scorer.score(_STAY, 1e-2))]
    # A move rarely gains more than it did before, so old gains say which are worth scoring again.
    # The search ends only when every move has been scored afresh.
    gains: dict[Move, float] = {}
    while True:
        now = steps[-1]
        best, best_gain = None, _WORTH_A_STEP * now.score
        for move in sorted(moves(now.structure), key=lambda move: -gains.get(move, math.inf)):
            if best and gains.get(move, math.inf) <= best_gain:
                break
            if 1 + sum(map(scorer.samples.size, move.applied_to(now.structure))) <= max_size:
                gains[move] = now.score - scorer.score(move, now.ridge)[0]
                if gains[move] > best_gain:
                    best, best_gain = move, gains[move]
                tick(now)
        if best is None:
            return steps
        scorer.apply(best)
        ridges = (now.ridge / _RIDGE_STEP, now.ridge, now.ridge * _RIDGE_STEP)
        tuned = [
            Step(best.name, scorer.structure, ridge, *scorer.score(_STAY, ridge))
            for ridge in ridges
            if _RIDGES[0] <= ridge <= _RIDGES[1]
        ]
        steps.append(min(tuned, key=lambda step: step.score))
