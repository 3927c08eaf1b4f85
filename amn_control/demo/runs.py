"""The demo's three runs."""

from collections.abc import Callable
from pathlib import Path

from amn_control.demo.link import PlantLink
from amn_control.demo.operator import Operator
from amn_control.simulation.demo_plot import draw
from amn_control.simulation.plant import rms

TEST_SECONDS, LEARNING_SECONDS = 12.0, 45.0
TEST_SEED, LEARNING_SEED = 1, 0


def run_demo(link: PlantLink, plot: Path, alive: Callable[[], bool] = lambda: True) -> None:
    """Track a motion with the PID alone, learn on another, then track the first again, frozen."""
    plant, operator = link.plant, Operator(link, alive)
    test = plant.motion(TEST_SECONDS, TEST_SEED)
    operator.wait_for_controller()
    operator.set({"learning.enabled": False, "correction.enabled": False})
    operator.rest(1.5)  # the arm sags until the integral carries it
    before = operator.track(test, "PID alone")
    operator.set({"learning.enabled": True, "correction.enabled": True})
    during = operator.track(plant.motion(LEARNING_SECONDS, LEARNING_SEED), "Learning, other motion")
    operator.set({"learning.enabled": False})
    after = operator.track(test, "Frozen, first motion")

    print(f"\nRMS tracking error on a motion that was not learned from ({TEST_SECONDS:g} s):")
    print(f"  PID alone      {1e3 * rms(before):7.3f} mrad")
    print(f"  PID + learned  {1e3 * rms(after):7.3f} mrad, {rms(before) / rms(after):.1f}x less")
    draw(plot, plant.rate, plant.joints, before, during, after)
    print(f"Plot: {plot.resolve()}", flush=True)
