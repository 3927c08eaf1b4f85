"""ASMOD and ABBMOD: find a sum of small B-spline sub-networks from data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from amn_control.bases.lattice import Constant
from amn_control.bases.sums import Sum, Term
from amn_control.checks import finite, numbers, one_of, whole
from amn_control.learning.batch import learn_batch
from amn_control.learning.construction.moves import Moves, inputs_of
from amn_control.learning.construction.samples import Samples
from amn_control.learning.construction.score import SELECTIONS, Scorer
from amn_control.learning.construction.search import Step, search
from amn_control.learning.learner import Learner
from amn_control.rules.online import Rls

MAX_INPUTS = 128  # every pair of inputs is a candidate
_LEAST_ROWS = 20


@dataclass(frozen=True)
class Construction:
    """The fitted learner, and the steps that led to each output's structure."""

    learner: Learner
    names: Sequence[str]
    steps: Sequence[Sequence[Step]]

    def structure(self, output: int = 0) -> list[tuple[int, ...]]:
        """Return the inputs of each sub-network that an output uses."""
        return [inputs_of(network) for network in self.steps[output][-1].structure]

    def __str__(self) -> str:
        sums = (map(self._braced, self.structure(k)) for k in range(len(self.steps)))
        return "\n".join(" + ".join(terms) or "constant" for terms in sums)

    def _braced(self, inputs: Sequence[int]) -> str:
        return f"{{{', '.join(self.names[column] for column in inputs)}}}"


def construct(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    angles: Sequence[int] = (),
    selection: str = "validation",
    blocks: int = 5,
    max_order: int = 4,
    max_inputs: int = 3,
    max_size: int = 200,
    max_rows: int = 4000,
    forgetting: float = 1.0,
    progress: bool | None = None,
) -> Construction:
    """Grow and prune a structure for each column of Y, then fit it to all rows.

    Keep the rows in time order: "validation" holds out each of `blocks` contiguous blocks in turn.
    "bic" is quicker, but overfits unless the rows are independent. `angles` lists the inputs that
    wrap at ±π. A sub-network has at most `max_inputs` inputs, and an output at most `max_size`
    basis functions. The search sees `max_rows` rows in motion. The learner goes on with
    Rls at `forgetting`. `progress` is shown by default on a terminal.
    """
    inputs = _table("X", X, None)
    targets = _table("Y", Y, len(inputs))
    whole("the number of outputs", targets.shape[1], 1)
    width = whole("the number of inputs", inputs.shape[1], 1, MAX_INPUTS)
    names = [f"x{column}" for column in range(width)] if names is None else list(names)
    if len(names) != width:
        raise ValueError(f"names must name each of the {width} inputs, not {names}")
    one_of("selection", selection, SELECTIONS)
    whole("the number of rows", len(inputs), _LEAST_ROWS)
    max_rows = whole("max_rows", max_rows, _LEAST_ROWS)
    blocks = whole("blocks", blocks, 2, _LEAST_ROWS)
    samples = Samples(inputs, max_rows, blocks, [whole("angles", k, 0, width - 1) for k in angles])
    moves = Moves(
        samples.varying, whole("max_order", max_order, 1, 4), whole("max_inputs", max_inputs, 1, 6)
    )
    max_size = whole("max_size", max_size, 3, 2000)
    rule = Rls(1.0, forgetting)

    paths = []
    hidden = None if progress is None else not progress
    with tqdm(unit=" candidates", disable=hidden, leave=False, delay=0 if progress else 1) as bar:
        for output, target in enumerate(targets[samples.rows].T, 1):
            tick = partial(_report, bar, f"output {output} of {targets.shape[1]}")
            paths.append(search(Scorer(samples, target, selection, blocks), moves, max_size, tick))
    learner = _learner(samples, [path[-1] for path in paths], names, rule, targets.mean(axis=0))
    learn_batch(learner, [(inputs, targets)])
    return Construction(learner, names, paths)


def _table(name: str, value: ArrayLike, rows: int | None) -> np.ndarray:
    array = numbers(name, value)
    return finite(name, array[:, None] if array.ndim == 1 else array, rows, None)


def _report(bar: Any, title: str, step: Step) -> None:
    found = f"{len(step.structure)} sub-networks leave {step.error:.2%}"
    bar.set_description(f"{title}, {found}", refresh=False)
    bar.update()


def _learner(
    samples: Samples, results: list[Step], names: Sequence[str], rule: Rls, means: np.ndarray
) -> Learner:
    """Join the outputs' structures. An output's prior is 0 on the sub-networks of the others."""
    networks = sorted({network for result in results for network in result.structure})
    terms = [
        Term(samples.basis(n), name=", ".join(names[k] for k in inputs_of(n))) for n in networks
    ]
    basis = Sum([Term(Constant(), name="constant"), *terms], inputs=len(names))
    sizes = [term.size for term in basis.terms]
    used = np.repeat(
        [[True, *(n in r.structure for n in networks)] for r in results], sizes, axis=1
    )
    prior = used / np.array([[result.ridge] for result in results])
    learner = Learner(basis, rule, len(results), prior if len(results) > 1 else prior[0])
    learner.memory.weights[0] = means
    return learner
