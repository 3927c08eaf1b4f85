"""The one report that fit, replay and inspect write."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from amn_control.experiments.report import curves, figures
from amn_control.experiments.report.evidence import (
    Evidence,
    learning_curves,
    predicted_against_measured,
)
from amn_control.experiments.report.markup import (
    bullets,
    definitions,
    folded,
    grid,
    section,
    table,
    write_page,
)
from amn_control.experiments.report.view import ModelView

Tables = Mapping[str, Sequence[Mapping[str, Any]]]
Curves = tuple[str, ArrayLike, Mapping[str, ArrayLike]]


def write_report(
    path: Path | str,
    title: str,
    view: ModelView,
    evidence: Evidence | None = None,
    *,
    facts: Mapping[str, Any] | None = None,
    tables: Tables | None = None,
    curve: Curves | None = None,
    notes: Sequence[str] = (),
    rules: Tables | None = None,
) -> dict[str, Any]:
    """Write the page, and return its figures.

    `facts` and `tables` open the page, and `notes` join the advice.
    `curve` is the learning curves: an x label, x, and the nMSE at each x by name.
    """
    if evidence and view.noise is None:
        view.noise = evidence.noise
    structure, coverage = figures.structure(view), figures.coverage(view)
    conditions = figures.conditioning(view)
    middle = evidence.inputs[len(evidence.inputs) // 2 :][:300] if evidence else np.empty(0)
    excited = figures.excitation(view, middle) if evidence else {}
    advice = figures.advice(view, conditions, excited, evidence.unexplained if evidence else np.nan)
    content = [definitions(facts or {})]
    content += [section(name, "", table(rows)) for name, rows in (tables or {}).items()]
    content.append(
        section(
            "Advice and notes",
            "",
            bullets(dict.fromkeys([*advice, *notes]) or ["Nothing to change."]),
        )
    )
    if view.found:
        explanation = "What the learner added to its first structure, once the data bore it out."
        content.append(section("What it found", explanation, bullets(view.found)))
    content.append(curves.responses(view, evidence))
    if curve:
        explanation = (
            "Mean squared error over the target's variance (nMSE): 1 is no better than a constant."
        )
        content.append(
            section(
                "Learning curves",
                explanation,
                grid([learning_curves(curve[0], "nMSE", *curve[1:])]),
            )
        )
    if evidence:
        content.append(predicted_against_measured(evidence, view.outputs, view.quantity))
    content += [
        curves.workspace(view, evidence, coverage),
        curves.subnetworks(view),
    ]
    if rules:
        content.append(
            section(
                "Rules",
                "A summary gives the whole network's output at the usual inputs, then its change "
                "as one input moves. The weights are rules too, but only their sum was learned.",
                *(folded(name, table(rows)) for name, rows in rules.items()),
            )
        )
    content += [
        section(
            "Conditioning",
            "Gradient rules slow down as the condition number grows and the orthogonality of "
            "successive samples falls towards 0. RLS needs only a covariance condition number "
            "below about 1e10.",
            definitions({name.replace("_", " "): value for name, value in excited.items()}),
            table(conditions),
        ),
        section(
            "Structure",
            "A sub-network's effect is the standard deviation of what it adds to an output. "
            "Without a log, inputs of unknown range, such as accelerations, count as zero.",
            folded(f"{len(view.subnetworks)} sub-networks", table(structure)),
        ),
    ]
    write_page(path, title, *content)
    return {
        "found": list(view.found),
        "structure": structure,
        "coverage": coverage,
        "conditioning": conditions,
        "advice": advice,
    }
