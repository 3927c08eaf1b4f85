"""The demo's figure."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from amn_control.simulation.plant import rms

PID, LEARNING, LEARNED = "#c8553d", "#7a869a", "#1f6fb2"


def draw(
    path: Path,
    rate: float,
    joints: list[str],
    before: np.ndarray,
    during: np.ndarray,
    after: np.ndarray,
) -> None:
    """Plot the errors, each (steps, joints), before, during and after learning."""
    figure = Figure(figsize=(10, 3.7), dpi=110, layout="constrained")
    history, detail = figure.subplots(1, 2, gridspec_kw={"width_ratios": [3, 2]})
    figure.suptitle(
        f"{rms(before) / rms(after):.0f}× less tracking error "
        f"after {len(during) / rate:.0f} s of learning",
        fontweight="bold",
    )

    start = 0
    runs = [(before, "PID alone", PID), (during, "learning, on other motion", LEARNING)]
    for errors, label, colour in [*runs, (after, "frozen", LEARNED)]:
        seconds = [1e3 * rms(part) for part in np.array_split(errors, round(len(errors) / rate))]
        history.semilogy(start + 0.5 + np.arange(len(seconds)), seconds, color=colour, lw=2)
        history.axvspan(start, start + len(seconds), color=colour, alpha=0.07, lw=0)
        middle = (start + len(seconds) / 2, 1.02)
        history.text(
            *middle, label, color=colour, ha="center", transform=history.get_xaxis_transform()
        )
        start += len(seconds)
    history.yaxis.set_major_formatter("{x:g}")
    history.set(xlabel="time, s", ylabel="RMS error of all joints, mrad", xlim=(0, start))

    worst = int(np.argmax(np.square(before).mean(axis=0)))
    for errors, label, colour in (runs[0], (after, "PID + learned", LEARNED)):
        detail.plot(
            np.arange(len(errors)) / rate, 1e3 * errors[:, worst], color=colour, label=label
        )
    detail.set_title("the same unseen motion, before and after", fontsize="medium")
    detail.set(xlabel="time, s", ylabel=f"{joints[worst]} error, mrad", xlim=(0, len(after) / rate))
    detail.margins(y=0.2)
    detail.legend(loc="upper center", ncol=2, frameon=False)

    for axes in (history, detail):
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)
