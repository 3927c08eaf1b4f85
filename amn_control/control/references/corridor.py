"""Whether an arm is on its reference's way."""

import numpy as np

from amn_control.control.references.limits import MotionLimits

LOOK_PERIOD = 0.02  # s between looks, or the states' period if that is longer
LOOKS_BEHIND = 12  # that an arm may lag by, as a slow servo does before anything is learned
PERSISTENCE = 3  # looks in a row that make a breach; one may be a sensor's glitch


class Corridor:
    """The poses within `width` of where the reference was a moment ago.

    All joints must fit the same moment, so an arm that lags is inside, and one that cuts a corner
    or is held back is not.
    """

    def __init__(self, limits: MotionLimits) -> None:
        self._limits = limits
        self._trail = np.zeros((LOOKS_BEHIND + 1, len(limits.joints)))  # oldest first
        self._outside = 0

    def restart(self, reference: np.ndarray) -> None:
        self._trail[:], self._outside = reference, 0

    def breach(self, reference: np.ndarray, position: np.ndarray, width: np.ndarray) -> str:
        """Take one look. Return how the arm is outside, or "" while it is not."""
        trail, outside, self._outside = self._trail, self._outside + 1, 0
        trail[:-1], trail[-1] = trail[1:], reference
        if (np.abs(reference - position) <= width).all():
            return ""
        errors = trail - position
        errors -= self._limits.whole_turns(errors[-1])
        older, newer = errors[:-1], errors[1:]
        distances = np.where(older * newer > 0, np.minimum(np.abs(older), np.abs(newer)), 0.0)
        shares = distances / width
        nearest = shares[shares.max(axis=1).argmin()]
        if nearest.max() <= 1:
            return ""
        self._outside, j = outside, nearest.argmax()
        if outside < PERSISTENCE:
            return ""
        return (
            f"{self._limits.joints[j]} is {abs(errors[-1, j]):.3g} from its reference; "
            f"goals.path_tolerance allows {width[j]:.3g}"
        )
