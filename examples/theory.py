"""The classic results on instantaneous learning, as figures: python examples/theory.py [FOLDER]."""

import argparse
from collections.abc import Callable
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from amn_control import BSpline, Learner, Lms, Nlms, Products, StochasticApproximation
from amn_control.learning.analysis import condition_number
from amn_control.learning.analysis_learner import capture_zone, update_errors
from amn_control.rules.online import Rule

AS_GIVEN = Products([[0], [1]])  # the activations are the inputs themselves
# Two bases for y = x - 0.5, each with its starting and its exact weights.
LINE_MODELS = {
    "(1, x)": (Products([[], [0]]), (-1, 0), (-0.5, 1)),
    "(1 - x, x)": (BSpline([[0, 1]]), (0, -0.5), (-0.5, 0.5)),
}
CONSISTENT = np.array([[0.6, 0.4], [0.2, 0.8]]), np.array([3.0, 3.0])
INCONSISTENT = np.array([[1, 0.2], [0.2, 1], [0.7, 0.7]]), np.array([1.2, 1.2, 2.1])
SHRINKING = {
    "NLMS, rate 1": Nlms(1),
    "NLMS, dead zone 0.2": Nlms(1, dead_zone=0.2),
    "stochastic approximation": StochasticApproximation(1, half_life=2),
}


def weight_path(learner: Learner, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    path = [learner.weights.copy()]
    for sample in zip(X, y, strict=True):
        learner.learn_one(*sample)
        path.append(learner.weights.copy())
    return np.array(path)


def cycled(rule: Rule, X: np.ndarray, y: np.ndarray, cycles: int) -> np.ndarray:
    return weight_path(Learner(AS_GIVEN, rule), np.tile(X, (cycles, 1)), np.tile(y, cycles))


def line_path(model: str, seed: int) -> np.ndarray:
    """Return the weights of NLMS at rate 1, up to the first that are within 1e-6 of exact."""
    basis, start, exact = LINE_MODELS[model]
    x = np.random.default_rng(seed).random(500)
    learner = Learner(basis, Nlms(1))
    learner.weights = start
    path = weight_path(learner, x, x - 0.5)
    return path[: np.flatnonzero(np.abs(path - exact).max(axis=1) < 1e-6)[0] + 1]


def line_condition(model: str) -> float:
    x = (np.arange(10_000) + 0.5) / 10_000
    return condition_number(LINE_MODELS[model][0].design(x), normalised=True)


def weight_space(axes: Axes, title: str, X: np.ndarray, y: np.ndarray, *limits: float) -> None:
    """Draw each sample's solution line, on which the weights store it exactly."""
    for (a1, a2), target in zip(X, y, strict=True):
        axes.axline((0, target / a2), slope=-a1 / a2, color="grey", linestyle="--", linewidth=1)
    axes.set(title=title, xlabel="$w_1$", ylabel="$w_2$", xlim=limits, ylim=limits, aspect=1)


def draw_conditioning(panels: list[Axes]) -> None:
    x, grid = np.linspace(0, 1, 101), np.stack(np.mgrid[-1.25:0.5:99j, -0.6:1.4:99j], axis=-1)
    for axes, (model, (basis, _, exact)) in zip(panels, LINE_MODELS.items(), strict=False):
        errors = (((grid - exact) @ basis.design(x).toarray().T) ** 2).mean(axis=-1)
        levels = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3]
        axes.clabel(axes.contour(*grid.transpose(2, 0, 1), errors, levels, colors="silver"))
        axes.plot(*line_path(model, 0).T, ".-")
        title = f"Basis {model}: condition number {line_condition(model):.3g}"
        axes.set(title=title, xlabel="$w_1$", ylabel="$w_2$", aspect=1)
        steps = [len(line_path(model, seed)) - 1 for seed in range(200)]
        panels[2].hist(steps, range(0, 400, 8), label=f"{model}: median {np.median(steps):.0f}")
    panels[2].set(title="Steps to a weight error of 1e-6", xlabel="steps", ylabel="seeds of 200")
    panels[2].legend()


def draw_geometry(panels: list[Axes]) -> None:
    cases = {
        "Two samples meet at (3, 3)": CONSISTENT[0],
        "Orthogonal: two steps": np.array([[0.8, 0.4], [-0.4, 0.8]]),
        "Nearly parallel: still far after 60 steps": np.array([[0.6, 0.4], [0.66, 0.34]]),
    }
    for axes, (title, X) in zip(panels, cases.items(), strict=True):
        weight_space(axes, title, X, X @ [3, 3], -0.2, 5)
        axes.plot(*cycled(Nlms(1), X, X @ [3, 3], 30).T, ".-")
        axes.plot(3, 3, "k*", markersize=10)


def draw_rates(panels: list[Axes]) -> None:
    X, y = CONSISTENT[0][:1], CONSISTENT[1][:1]
    norm = X[0] @ X[0]

    def lms(rate: float) -> Lms:
        return Lms(rate / norm, unstable="allow")

    rates = np.linspace(0, 2.5, 26)
    after = [update_errors(Learner(AS_GIVEN, lms(r)), X, y).a_posteriori[0] for r in rates]
    panels[0].plot(rates, np.abs(after) / y)
    panels[0].axvspan(2, 2.5, color="tab:red", alpha=0.15, label="unstable")
    panels[0].set(title="The LMS rate", xlabel="rate × ‖a‖²", ylabel="|error after / error before|")
    weight_space(panels[1], "One step, by rate × ‖a‖²", X, y, -0.5, 9)
    panels[1].plot(0, 0, "ks", label="start")
    for rate, regime in ((0.5, "short"), (1, "exact"), (1.5, "beyond"), (2.4, "unstable")):
        panels[1].plot(*cycled(lms(rate), X, y, 1)[1], "o", label=f"{rate}: {regime}")
    weight_space(panels[2], "Minimal disturbance", X, y, -0.5, 6)
    panels[2].plot(*cycled(Nlms(1), X, y, 1).T, "o-", label="NLMS: the shortest step")
    panels[2].plot([2, 0, 5], [4.5, 0, 0], "o:", label="others that store the sample")
    for axes in panels:
        axes.legend(loc="upper left")


def draw_capture_zones(panels: list[Axes]) -> None:
    for axes, (name, rule) in zip(panels, SHRINKING.items(), strict=True):
        size = capture_zone(Learner(AS_GIVEN, rule), *INCONSISTENT).size
        weight_space(axes, f"{name}: size {size:.2g}", *INCONSISTENT, 0.5, 2.4)
        path = cycled(rule, *INCONSISTENT, 200)
        axes.plot(*path.T, color="lightsteelblue", linewidth=1)
        axes.plot(*path[-4:].T, "o-", color="tab:red", markersize=4)


def draw_lattices(panels: list[Axes]) -> None:
    x, point = np.linspace(0, 1, 201), (0.3, 0.6)
    for axes, order in zip(panels, (2, 3), strict=False):
        functions = BSpline([np.linspace(0, 1, 5)], order).design(x).toarray()
        axes.plot(x, functions, color="silver")
        axes.plot(x, functions[:, functions[x.searchsorted(point[0])] > 0])
        axes.axvline(point[0], color="black", linestyle=":")
        axes.set(title=f"Order {order}: {order} active functions", xlabel="$x$")
    fired = BSpline([np.linspace(0, 1, 5)] * 2).design([point]).toarray().reshape(5, 5)
    peaks = np.mgrid[0:1:5j, 0:1:5j]
    panels[2].scatter(*peaks, s=15 + 900 * fired, c=np.where(fired, "C0", "silver").ravel())
    panels[2].plot(*point, "kx")
    panels[2].set(title="Order 2, two inputs: 4 active", xlabel="$x_1$", ylabel="$x_2$", aspect=1)


FIGURES: dict[str, Callable[[list[Axes]], None]] = {
    "conditioning": draw_conditioning,
    "geometry": draw_geometry,
    "rates": draw_rates,
    "capture-zones": draw_capture_zones,
    "lattices": draw_lattices,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("figures"))
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, draw in FIGURES.items():
        figure, panels = plt.subplots(1, 3, figsize=(13, 4.4), layout="constrained")
        draw(list(panels))
        figure.savefig(folder / f"{name}.png", dpi=90, bbox_inches="tight")
        print(folder / f"{name}.png")


if __name__ == "__main__":
    main()
