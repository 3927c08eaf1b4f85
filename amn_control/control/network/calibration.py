"""What a saved model knows of each joint's signal, beside its weights."""

from collections.abc import Callable

from amn_control.control.network.state import Output

# The keys are those of the model file.
CALIBRATION: dict[str, Callable[[Output], float]] = {
    "power": lambda output: output.fit.power,
    "noise": lambda output: output.fit.noise,
    "usual_noise": lambda output: output.change.usual_noise,
    "precision": lambda output: output.fit.precision,
    "unit": lambda output: output.fit.unit,
    "peak": lambda output: output.place.peak,
    "updates": lambda output: output.fit.updates,
    "trusted": lambda output: output.trust.trusted,
    "vouched": lambda output: output.trust.vouched,
    "load_unit": lambda output: output.fit.load_unit,
    "usual_plain": lambda output: output.change.usual_plain,
}
