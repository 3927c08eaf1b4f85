"""Side-by-side timing for the library's benchmarks."""

import time
from collections.abc import Callable


def best_times(*runs: Callable[[], object], rounds: int = 7) -> list[float]:
    """The least CPU seconds that each run takes, over interleaved rounds after a warm-up."""
    best = [float("inf")] * len(runs)
    for round_ in range(rounds + 1):
        for k, run in enumerate(runs):
            start = time.process_time()
            run()
            if round_:
                best[k] = min(best[k], time.process_time() - start)
    return best


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def one_by_one(step: Callable[..., object], *columns: object) -> Callable[[], None]:
    """A run that calls `step` on each pair from two columns, as a user's loop would."""
    pairs = list(zip(*columns, strict=True))

    def run() -> None:
        for first, second in pairs:
            step(first, second)

    return run
