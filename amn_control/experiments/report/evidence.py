"""A model's predictions beside what a log measured, and the charts of that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from amn_control.experiments.report.chart import COLOURS, GREY, Chart
from amn_control.experiments.report.markup import Html, folded, grid, section, shown
from amn_control.experiments.report.view import thinned

_TRACE_POINTS = 1500


@dataclass
class Evidence:
    """Finite rows in time order. `inputs` is (rows, plain inputs); the next two (rows, outputs)."""

    inputs: np.ndarray
    measured: np.ndarray
    predicted: np.ndarray
    time: np.ndarray
    held_out: np.ndarray  # per row: the model that predicted it had not learned from it
    baseline: np.ndarray | None = None  # a linear model's predictions
    time_label: str = "time (s)"

    @property
    def residual(self) -> np.ndarray:
        return self.measured - self.predicted

    @property
    def scored(self) -> np.ndarray:
        return self.held_out if self.held_out.any() else ~self.held_out

    @property
    def noise(self) -> np.ndarray:
        return np.sqrt(np.mean(self.residual[self.scored] ** 2, axis=0))

    @property
    def nmse(self) -> np.ndarray:
        """Per output; NaN for a constant one, which any model fits."""
        varying = np.ptp(self.measured, axis=0) > 0
        return self.noise**2 / np.where(varying, self.measured.var(axis=0), np.nan)

    @property
    def unexplained(self) -> float:
        return float(np.nanmean(self.nmse)) if np.isfinite(self.nmse).any() else np.nan


def learning_curves(
    x_label: str, y_label: str, x: ArrayLike, curves: Mapping[str, ArrayLike]
) -> Html:
    chart = Chart(y_label, x_label, x, np.array(list(curves.values()), float), wide=True, log=True)
    for index, (name, y) in enumerate(curves.items()):
        colour = COLOURS[index % len(COLOURS)]
        chart.line(x, y, colour, name, dashed=index // len(COLOURS) % 2 == 1)
        chart.dots(x, y, colour)
    return chart.figure()


def predicted_against_measured(evidence: Evidence, outputs: Sequence[str], quantity: str) -> Html:
    rows = thinned(len(evidence.time), _TRACE_POINTS)
    time, held_out = evidence.time[rows], evidence.held_out[rows]
    scored = np.flatnonzero(evidence.scored)
    scored = scored[thinned(len(scored), 500)]
    scatters, traces = [], []
    for output, name in enumerate(outputs):
        measured, predicted = evidence.measured[:, output], evidence.predicted[:, output]
        title = f"{name}: RMS error {shown(float(evidence.noise[output]))}"
        scatter = Chart(title, f"measured {quantity}", measured[scored], measured[scored])
        scatter.y_label = "predicted"
        ends = [measured.min(), measured.max()]
        scatter.line(ends, ends, GREY, width=1)
        if evidence.baseline is not None:
            scatter.dots(measured[scored], evidence.baseline[scored, output], "#f0c080")
        scatter.dots(measured[scored], predicted[scored], COLOURS[0])
        scatters.append(scatter.figure())

        trace = Chart(name, evidence.time_label, time, measured[rows], wide=True)
        trace.line(time, measured[rows], "#b8c0ca", "measured", width=3)
        for shown_rows, colour, label in ((~held_out, 2, "training"), (held_out, 0, "held out")):
            if shown_rows.any():
                values = np.where(shown_rows, predicted[rows], np.nan)
                trace.line(time, values, COLOURS[colour], f"predicted, {label}", width=1)
        traces.append(trace.figure())
    explanation = (
        f"The prediction against the measured {quantity}, on "
        f"{'rows that were held out' if held_out.any() else 'all rows'}. "
        "A perfect model lies on the diagonal."
    )
    if evidence.baseline is not None:
        explanation += " The pale dots are the linear baseline."
    return section(
        "Predicted against measured", explanation, grid(scatters), folded("Over time", grid(traces))
    )
