"""The names and places of everything that a network may take as an input.

After the plain motion and the extra inputs come those that `inputs.py` derives from the motion.
"""

from collections.abc import Sequence

QUANTITIES = ("position", "velocity", "acceleration")

# A gear twists under load, and friction follows the motor. These are guesses, in rad at the rated
# load, among which the weights choose.
TWISTS = (0.0, 0.01, 0.03)
# Friction reverses over a short distance, not at once. These are guesses of it, in rad.
WIDTHS = (1e-4, 4e-4, 1.6e-3)
MEMORIES = len(TWISTS) * len(WIDTHS)
RIPPLES = 2  # for each joint

DERIVED = (
    "load",  # what the gear carries, as a share of the rated load
    "own load",  # the same without a payload
    "payload",  # the payload's torque, in N m or N
    *(f"friction memory {k + 1}" for k in range(MEMORIES)),  # from -1 to 1; by twist, then width
    *(f"ripple {k + 1} {wave}" for k in range(RIPPLES) for wave in ("sine", "cosine")),
)
LOAD, OWN_LOAD, PAYLOAD, MEMORY = range(4)
RIPPLE = MEMORY + MEMORIES
UP = ("up/x", "up/y", "up/z")  # the unit vector against gravity, in the base's frame


def input_names(joints: Sequence[str], extra: Sequence[str] = ()) -> list[str]:
    """The signals that the controller is given, in order."""
    return [f"{joint}/{quantity}" for quantity in QUANTITIES for joint in joints] + list(extra)


def derived_names(joints: Sequence[str]) -> list[str]:
    """Each joint's derived signals in turn, then UP."""
    return [f"{joint}/{quantity}" for joint in joints for quantity in DERIVED] + list(UP)
