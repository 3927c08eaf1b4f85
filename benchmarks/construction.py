"""Construction on Friedman's function, and its time as the data grows."""

import time

import numpy as np

from amn_control import construct
from amn_control.learning.construction.score import SELECTIONS


def friedman(X: np.ndarray) -> np.ndarray:
    x1, x2, x3, x4, x5 = X.T[:5]
    return 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5


def run(selection: str, seed: int, rows: int, inputs: int) -> tuple[bool, float, float]:
    """Return whether the structure is exact, the noise-free test MSE, and the CPU seconds."""
    rng = np.random.default_rng(seed)
    X, unseen = rng.random((rows, inputs)), rng.random((5000, inputs))
    y, start = friedman(X) + rng.normal(size=rows), time.process_time()
    found = construct(X, y, selection=selection, progress=False)
    seconds = time.process_time() - start
    mse = np.mean((found.learner.predict(unseen) - friedman(unseen)) ** 2)
    return found.structure() == [(0, 1), (2,), (3,), (4,)], mse, seconds


def main() -> None:
    run("bic", 0, 100, 5)  # compiles
    print("| Selection | Rows | Inputs | Exact structure | Median MSE | Worst MSE | Median time |")
    print("|---|---|---|---|---|---|---|")
    for selection in SELECTIONS:
        for rows, inputs, seeds in ((1000, 10, 50), (1000, 50, 5), (1_000_000, 10, 2)):
            exact, mse, seconds = zip(
                *(run(selection, s, rows, inputs) for s in range(seeds)), strict=True
            )
            print(
                f"| `{selection}` | {rows:,} | {inputs} | {sum(exact)} of {seeds} | "
                f"{np.median(mse):.3f} | {max(mse):.3f} | {np.median(seconds):.2f} s |"
            )


if __name__ == "__main__":
    main()
