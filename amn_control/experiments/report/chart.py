"""Small SVG charts. A report holds hundreds, which a plotting library would take too long over."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from amn_control.experiments.report.markup import Html, tag

COLOURS = ("#1565c0", "#e07b00", "#2e8b57", "#b0367c", "#6a4fc0", "#00838f", "#8d6e3a", "#c62828")
GREY = "#8792a0"
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 12, 8, 36
_SHADES = 8


class Chart:
    """Axes that span the values given to the constructor; what is drawn later is clipped."""

    def __init__(
        self,
        title: str,
        x_label: str,
        x: ArrayLike,
        y: ArrayLike,
        wide: bool = False,
        log: bool = False,
    ) -> None:
        self._title, self._x_label, self._wide, self._log = title, x_label, wide, log
        self._width, self._height = (1200, 170) if wide else (300, 210)
        self._x_span, self._y_span = _span(x, 0.0), _span(self._scaled(y), 0.06)
        self._marks: list[Html] = []
        self._legend: list[Html] = []
        self.y_label = ""

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: str,
        label: str = "",
        width: float = 1.8,
        dashed: bool = False,
    ) -> None:
        """NaN breaks the line."""
        points = self._points(x, y)
        steps = "".join(
            f"{'L' if before else 'M'}{point}" for before, point in pairwise(["", *points]) if point
        )
        dashes = "3 4" if dashed else "none"
        self._marks.append(
            tag("path", d=steps, stroke=colour, stroke_width=width, stroke_dasharray=dashes)
        )
        self.key(label, colour)

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str = GREY) -> None:
        steps = "".join(f"M{point}h0" for point in self._points(x, y) if point)
        self._marks.append(tag("path", d=steps, stroke=colour, stroke_width=2.4, opacity=0.5))

    def band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, opacity: float = 0.2
    ) -> None:
        outline = self._points(x, low) + self._points(x, high)[::-1]
        points = " ".join(filter(None, outline))
        self._marks.append(tag("polygon", points=points, fill=colour, opacity=opacity))

    def surface(self, values: np.ndarray, y_label: str, signed: bool = True) -> None:
        """Fill the plot with cells (x, y): blue above zero, orange below, grey where NaN."""
        top = np.fmax.reduce(np.abs(values), axis=None, initial=1e-300)
        levels = np.round(values / top * _SHADES)
        cells = [tag("rect", width=len(values), height=values.shape[1], fill="#fff")]
        for level in [np.nan, *np.unique(levels[np.abs(levels) > 0])]:
            chosen = np.isnan(levels) if np.isnan(level) else levels == level
            steps = "".join(f"M{i} {j}h1v1h-1z" for i, j in np.argwhere(chosen[:, ::-1]).tolist())
            colour = GREY if np.isnan(level) else COLOURS[int(level < 0)]
            opacity = 0.3 if np.isnan(level) else abs(level) / _SHADES
            cells.append(tag("path", d=steps, style=f"fill:{colour}", opacity=opacity))
        width, height = self._plot_size()
        scale = f"scale({width / values.shape[0]:.4f} {height / values.shape[1]:.4f})"
        self._marks.append(tag("g", *cells, transform=scale, shape_rendering="crispEdges"))
        low, high = self._y_span
        margin = (high - low) * 0.06 / 1.12  # cells reach the frame
        self._y_span, self.y_label = (low + margin, high - margin), y_label
        if signed:
            self.key(f"+{top:.2g}", COLOURS[0])
            self.key(f"−{top:.2g}", COLOURS[1])

    def key(self, label: str, colour: str) -> None:
        if label:
            self._legend.append(tag("span", tag("i", style=f"background:{colour}"), label))

    def figure(self) -> Html:
        width, height = self._plot_size()
        rules, labels = "", []
        for tick in _ticks(*self._x_span, 12 if self._wide else 5):
            at = _LEFT + _place(tick, self._x_span, width)
            rules += f"M{at:.1f} {_TOP}v{height}"
            labels.append(tag("text", f"{tick:.6g}", x=at, y=_TOP + height + 14))
        for tick in _ticks(*self._y_span, 5, self._log):
            at = _TOP + height - _place(tick, self._y_span, height)
            rules += f"M{_LEFT} {at:.1f}h{width}"
            text = f"{10**tick if self._log else tick:.4g}"
            labels.append(tag("text", text, x=_LEFT - 4, y=at + 4, class_="y"))
        labels.append(tag("text", self._x_label, x=_LEFT + width / 2, y=self._height - 6))
        labels.append(
            tag("text", self.y_label, x=-_TOP - height / 2, y=10, transform="rotate(-90)")
        )
        frame = {"x": _LEFT, "y": _TOP, "width": width, "height": height}
        picture = tag(
            "svg",
            tag("path", d=rules, stroke="#e8ebef"),
            tag("svg", *self._marks, **frame),
            tag("rect", **frame, fill="none", stroke="#c3cad3"),
            *labels,
            viewBox=f"0 0 {self._width} {self._height}",
            role="img",
            aria_label=self._title,
        )
        caption = tag("figcaption", self._title, *self._legend)
        return tag("figure", caption, picture, class_="wide" if self._wide else "")

    def _plot_size(self) -> tuple[int, int]:
        return self._width - _LEFT - _RIGHT, self._height - _TOP - _BOTTOM

    def _scaled(self, y: ArrayLike) -> np.ndarray:
        values = np.asarray(y, float)
        return np.log10(np.where(values > 0, values, np.nan)) if self._log else values

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        width, height = self._plot_size()
        across = _place(np.asarray(x, float), self._x_span, width)
        down = (height - _place(self._scaled(y), self._y_span, height)).clip(-1e4, 1e4)
        pairs = zip(across.tolist(), down.tolist(), strict=True)
        return [f"{a:.1f} {d:.1f}" if math.isfinite(a + d) else "" for a, d in pairs]


def _place(value: Any, span: tuple[float, float], size: int) -> Any:
    return (value - span[0]) / (span[1] - span[0]) * size


def _span(values: ArrayLike, margin: float) -> tuple[float, float]:
    finite = np.asarray(values, float)[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if high - low <= 1e-9 * max(abs(low), 1e-9):
        return low - 1, high + 1
    return low - margin * (high - low), high + margin * (high - low)


def _ticks(low: float, high: float, most: int, log: bool = False) -> list[float]:
    if log and high - low < 3:
        digits = (1, 2, 5) if high - low > 0.8 else range(1, 10)
        ticks = [n + math.log10(d) for n in range(math.floor(low), math.ceil(high)) for d in digits]
        return [tick for tick in ticks if low <= tick <= high] or [(low + high) / 2]
    decade = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(decade * k for k in (1, 2, 5, 10, 20) if (high - low) / (decade * k) <= most)
    step = max(step, 1) if log else step
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
