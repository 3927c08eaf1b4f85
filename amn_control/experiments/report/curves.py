"""Charts of what a model has learned, and of where it has seen data."""

import numpy as np

from amn_control.experiments.report.chart import COLOURS, GREY, Chart
from amn_control.experiments.report.evidence import Evidence
from amn_control.experiments.report.markup import Html, folded, grid, section, table, tag
from amn_control.experiments.report.subnetworks import SubNetwork
from amn_control.experiments.report.view import Curve, ModelView, thinned

_MOST_CHARTS = 600
_SURFACE_CELLS = 24
_RESPONSES = {
    "velocity": "friction",
    "position": "gravity and springs",
    "acceleration": "inertia",
}


def responses(view: ModelView, evidence: Evidence | None) -> Html:
    content = []
    for quantity, cause in _RESPONSES.items():
        charts = []
        for output, joint in enumerate(view.outputs):
            name = f"{joint}/{quantity}"
            if name not in view.inputs or not np.ptp(view.ranges[view.inputs.index(name)]) > 0:
                continue
            column = view.inputs.index(name)
            curve = view.response(column, output)
            dots = None
            if evidence:
                rows = thinned(len(evidence.time), 500)
                x = evidence.inputs[rows, view.plain.index(name)]
                dots = x, np.interp(x, curve.x, curve.y) + evidence.residual[rows, output]
            charts.append(_curve_chart(view, output, joint, name, view.quantity, curve, dots))
        if charts:
            heading = f"Against {quantity}" + f": {cause}" * (view.interface == "effort")
            content += [tag("h3", heading), grid(charts)]
    explanation = (
        "Each joint's output as one of its own inputs varies, with the robot otherwise at rest in "
        "a typical pose. The line is dashed where data is scarce."
    )
    if view.noise is not None and view.covariance(0):
        explanation += " The band is two standard deviations of the curve's shape."
    if evidence:
        explanation += " Each dot is a sample's error, added to the curve."
    return section("What it learned", explanation, *content) if content else Html()


def subnetworks(view: ModelView) -> Html:
    content = []
    for output, name in enumerate(view.outputs):
        sizes = view.contributions[:, output]
        ranked = [view.subnetworks[index] for index in np.argsort(-sizes, kind="stable")]
        drawn = [sub for sub in ranked if _can_draw(view, sub, output)]
        charts = [
            _surface(view, sub, output)
            if len(sub.basis.columns) > 1
            else _curve_chart(
                view,
                output,
                sub.name,
                view.inputs[sub.basis.columns[0]],
                "",
                view.curve(sub, output),
            )
            for sub in drawn[: _MOST_CHARTS // len(view.outputs)]
        ]
        if charts:
            content.append(folded(f"{name}: {len(charts)} of {len(drawn)}", grid(charts)))
    return section(
        "Sub-networks",
        "Each joint's curves and surfaces, largest effect first. Where a sub-network is multiplied "
        "by inputs, the chart shows the factor f. Dashes and grey cells mean little data.",
        *content,
    )


def workspace(view: ModelView, evidence: Evidence | None, ranges: list[dict]) -> Html:
    charts = []
    for name in view.plain:
        speed = name.removesuffix("/position") + "/velocity"
        if not (name.endswith("/position") and speed in view.inputs):
            continue
        columns = [view.inputs.index(name), view.inputs.index(speed)]
        if evidence and (np.ptp(view.ranges[columns], axis=1) > 0).all():
            x, y = evidence.inputs[:, [view.plain.index(name), view.plain.index(speed)]].T
            chart = Chart(name.removesuffix("/position"), "position", x, y)
            counts = np.histogram2d(x, y, _SURFACE_CELLS)[0]
            chart.surface(np.log1p(counts) + (counts > 0), "velocity", signed=False)
            charts.append(chart.figure())
    for name in [] if evidence else view.plain:
        if (density := view.density(view.inputs.index(name))) is not None:
            x, seen = density
            chart = Chart(name, name.rpartition("/")[2], x, [0, seen.max()])
            chart.band(x, 0 * seen, seen, COLOURS[0], 0.5)
            charts.append(chart.figure())
    explanation = (
        "Where the log went: darker cells hold more samples, and white ones none."
        if evidence
        else "How many updates the basis functions at each value have seen."
    )
    return section(
        "Workspace coverage",
        explanation + " The model is a guess outside these ranges.",
        grid(charts),
        folded("Ranges", table(ranges)),
    )


def _is_covered(view: ModelView, sub: SubNetwork) -> bool:
    return bool((np.ptp(view.ranges[list(sub.basis.columns[:2])], axis=1) > 0).all())


def _can_draw(view: ModelView, sub: SubNetwork, output: int) -> bool:
    learned = view.weights[sub.functions, output].any()
    return bool(learned) and 1 <= len(sub.basis.columns) <= 3 and _is_covered(view, sub)


def _curve_chart(
    view: ModelView,
    output: int,
    title: str,
    x_label: str,
    y_label: str,
    curve: Curve,
    dots: tuple[np.ndarray, np.ndarray] | None = None,
) -> Html:
    margin = 0 * curve.y
    if view.noise is not None and curve.deviation is not None:
        margin = 2 * view.noise[output] * curve.deviation
    reach = [curve.y.min() - np.median(margin), curve.y.max() + np.median(margin)]
    chart = Chart(
        title, x_label, curve.x, [*reach, *(np.percentile(dots[1], [1, 99]) if dots else ())]
    )
    chart.y_label = y_label
    if dots:
        chart.dots(*dots, GREY)
    if margin.any():
        chart.band(curve.x, curve.y - margin, curve.y + margin, COLOURS[0])
    if not curve.covered.all():
        chart.line(curve.x, curve.y, COLOURS[0], width=1, dashed=True)
    chart.line(curve.x, np.where(curve.covered, curve.y, np.nan), COLOURS[0], width=2)
    return chart.figure()


def _surface(view: ModelView, sub: SubNetwork, output: int) -> Html:
    across, up = sub.basis.columns[:2]
    x, y = (np.linspace(low, high, _SURFACE_CELLS) for low, high in view.ranges[[across, up]])
    points = view.along({across: x.repeat(len(y)), up: np.tile(y, len(x))})
    design = view.design(sub.basis, points)
    values = np.where(
        view.covered(sub, design), design @ view.weights[sub.functions, output], np.nan
    )
    chart = Chart(sub.name, view.inputs[across], x, y)
    chart.surface(values.reshape(len(x), len(y)), view.inputs[up])
    return chart.figure()
