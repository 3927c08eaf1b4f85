"""Several configurations on one log, ranked by their error on rows that they did not learn from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from amn_control.control.controller import Controller
from amn_control.control.settings.schema import validate
from amn_control.experiments.excerpts import Excerpts
from amn_control.experiments.logs.log import Log
from amn_control.experiments.logs.options import LogOptions
from amn_control.experiments.logs.samples import spread
from amn_control.experiments.logs.table import LogError
from amn_control.experiments.replay.run import Outcome, Trial, node_parameters

_MOST_PER_PASS = 8  # controllers that share one reading of the log, and are in memory together

Configurations = Mapping[str, Mapping[str, Any]]


@dataclass
class Comparison:
    """`outcomes` is best first, and only the best keeps its model."""

    outcomes: list[Outcome]
    split: int  # the first row that was held out
    excerpts: Excerpts
    variance: np.ndarray  # of each joint's target; NaN where it is constant

    def nmse(self, squared_errors: np.ndarray) -> Any:
        """The mean, over the last axis's joints, of the error over the target's variance."""
        shares = np.ma.masked_invalid(squared_errors / self.variance)
        return np.ma.filled(shares.mean(axis=-1, keepdims=True), np.nan)[..., 0].tolist()

    def score(self, outcome: Outcome) -> float:
        scored = outcome.held_out if self.split < self.excerpts.rows else outcome.learning
        nmse = self.nmse(scored)
        return math.inf if math.isnan(nmse) else nmse


def compare(
    log: Log, configurations: Configurations, hold_out: float = 0.3, jobs: int = -1
) -> Comparison:
    """Replay each set of node parameters, freezing it for the last `hold_out` of the rows.

    `jobs` is joblib's n_jobs. Workers open the log themselves, so they must see its path.
    """
    if not 0 <= hold_out < 1:
        raise ValueError(f"the held-out share must be at least 0 and below 1, not {hold_out}")
    if not hold_out and len(configurations) > 1:
        raise ValueError("ranking several configurations needs a held-out share above 0")
    log.require_learnable()
    complete = {label: node_parameters(log, given) for label, given in configurations.items()}
    if len({validate(parameters)["command_interface"] for parameters in complete.values()}) != 1:
        raise ValueError("give one or more configurations, all with the same command_interface")
    labels = list(complete)
    split = max(1, log.rows - math.ceil(log.rows * hold_out)) if hold_out else np.iinfo(int).max
    count = max(min(effective_n_jobs(jobs), len(labels)), math.ceil(len(labels) / _MOST_PER_PASS))
    batches = [{label: complete[label] for label in labels[k::count]} for k in range(count)]
    if count == 1:
        parts = [_replay(log, complete, split, "Replaying")]
    else:
        Controller.from_parameters(complete[labels[0]])  # compile once, not in every worker
        workers = min(effective_n_jobs(jobs), count)
        parts = Parallel(workers)(
            delayed(_open_and_replay)(
                log.path.resolve(),
                log.options,
                batch,
                split,
                ""
                if k % workers
                else f"Replaying, round {k // workers + 1} of {math.ceil(count / workers)}",
            )
            for k, batch in enumerate(batches)
        )
    comparison = parts[0]
    outcomes = [outcome for part in parts for outcome in part.outcomes]
    comparison.outcomes = sorted(outcomes, key=lambda outcome: labels.index(outcome.label))
    _rank(comparison)
    best = comparison.outcomes[0]
    if math.isinf(comparison.score(best)):
        causes = "; ".join(best.remarks) or f"it is too short, or its {log.target}s stop early"
        raise LogError(f"{log.path} gave the learner nothing to be scored on: {causes}")
    return comparison


def _open_and_replay(
    path: Path, options: LogOptions, batch: Configurations, split: int, progress: str
) -> Comparison:
    with Log(path, options) as log:
        return _replay(log, batch, split, progress)


def _replay(log: Log, batch: Configurations, split: int, progress: str) -> Comparison:
    trials = [Trial(label, parameters, log, split) for label, parameters in batch.items()]
    excerpts = Excerpts(log)
    for rows in log.chunks(derive=False, progress=progress):
        excerpts.add(rows)
        for trial in trials:
            trial.feed(rows)
    interface = next(iter(batch.values()))["command_interface"]
    target = excerpts.targets(str(log.target), interface, log.outputs)
    variance = np.ma.masked_invalid(target).var(axis=0).filled(np.nan)
    variance[~(spread(target) > 0)] = np.nan
    return _rank(Comparison([trial.outcome() for trial in trials], split, excerpts, variance))


def _rank(comparison: Comparison) -> Comparison:
    comparison.outcomes.sort(key=comparison.score)
    for outcome in comparison.outcomes[1:]:
        outcome.model = None
    return comparison
