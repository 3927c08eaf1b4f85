"""A comparison as plain tables, and as a report."""

from pathlib import Path
from typing import Any

import numpy as np

from amn_control.experiments.logs.log import Log
from amn_control.experiments.replay.compare import Comparison
from amn_control.experiments.replay.run import CURVE_POINTS
from amn_control.experiments.report.figures import facts
from amn_control.experiments.report.pages import write_report
from amn_control.experiments.report.view import ModelView

MEASURED_EFFORT = (
    "The log has no commands, so this learns measured effort, which may be a motor current. "
    "The node refuses such a model."
)
_FILTERED = (
    "The tables give the errors that the node sees, after its low-pass filter. The charts of "
    "predictions show single rows, whose errors include sensor noise."
)
_MOST_CURVES = 8


def ranking(comparison: Comparison) -> list[dict[str, Any]]:
    return [
        {
            "rank": rank,
            "configuration": outcome.label,
            "held_out_nmse": comparison.nmse(outcome.held_out),
            "learning_nmse": comparison.nmse(outcome.learning),
            "delay_s": outcome.figures["loop delay (s)"],
            "visited_functions": int(outcome.figures["visited basis functions"]),
        }
        for rank, outcome in enumerate(comparison.outcomes, 1)
    ]


def by_joint(comparison: Comparison, log: Log) -> list[dict[str, Any]]:
    best, variance = comparison.outcomes[0], comparison.variance
    columns = {
        "held_out_nmse": best.held_out / variance,
        "held_out_rms": np.sqrt(best.held_out),
        "learning_nmse": best.learning / variance,
        "target_std": np.sqrt(np.nan_to_num(variance)),
    }
    return [
        {"joint": joint} | {name: float(values[index]) for name, values in columns.items()}
        for index, joint in enumerate(log.outputs)
    ]


def write_replay_report(path: Path, comparison: Comparison, log: Log) -> None:
    best, excerpts = comparison.outcomes[0], comparison.excerpts
    if best.model is None:
        raise ValueError("the comparison is not ranked")
    if len(comparison.outcomes) > 1:
        curves = {o.label: comparison.nmse(o.curve) for o in comparison.outcomes[:_MOST_CURVES]}
    else:
        curves = dict(zip(log.outputs, (best.curve / comparison.variance).T, strict=True))
    seconds = (np.arange(CURVE_POINTS) + 0.5) / CURVE_POINTS * excerpts.rows / excerpts.rate
    frozen = f"; frozen from {comparison.split / excerpts.rate:.4g} s" * (
        comparison.split < excerpts.rows
    )
    evidence = excerpts.evidence(best.model, comparison.split)
    view = ModelView.of(best.model, evidence.inputs)
    write_report(
        path,
        f"amn replay: {log.path.resolve().name}",
        view,
        evidence,
        facts={"rows": excerpts.rows, "rate (Hz)": log.rate, **facts(view, best.model)},
        tables={
            "Ranking": ranking(comparison),
            f"By joint: {best.label}": by_joint(comparison, log),
        },
        curve=(f"time (s){frozen}", seconds, curves),
        notes=[*best.remarks, *log.notes, _FILTERED],
    )
