"""PID gains to start from, for effort-commanded joints."""

import numpy as np

BANDWIDTH = 20.0  # rad/s, where delay and coupling allow it
ROTOR_INERTIA = 0.002  # kg m^2 that a geared motor adds, per N m of its effort limit
_DRIVE_LAG = 0.004  # s, of a drive's current loop and its filter for the speed
_GEAR_DAMPING = 0.11  # N m s in a gear's own twisting, per N m of its effort limit
_HEAVIEST_ROTOR = 3.0  # over ROTOR_INERTIA


def pid_gains(masses: np.ndarray, delay: float) -> np.ndarray:
    """Return rows p, i, d that suit every mass matrix in (poses, joints, joints).

    Each joint gets a well-damped loop around its typical inertia. Where it is lightest, d must
    stand the delay (d * delay / inertia < pi / 2). Where it is heaviest, p and d must stand the
    integral (i * inertia < p * d).
    """
    inertia = np.median(masses.diagonal(axis1=1, axis2=2), axis=0)
    lightest, heaviest = 1 / _diagonal_bound(np.linalg.inv(masses)), _diagonal_bound(masses)
    d = np.minimum(1.8 * BANDWIDTH * inertia, 1.2 * lightest / delay)
    p = np.minimum(d * min(BANDWIDTH / 1.8, 0.25 / delay), d**2 / inertia)
    return np.array([p, p * np.minimum(1.08 * p / d, 0.8 * d / heaviest), d])


def geared_gains(links: np.ndarray, delay: float, effort: np.ndarray) -> np.ndarray:
    """`pid_gains` for links that motors with these effort limits drive through gears.

    A gear twists and has play, so for a moment d acts on the rotor alone. It must stand the delay
    with that inertia, or else be less than the gear's own damping. Some of the stiffness that
    this costs is won back by damping the links less.
    """
    rotors, lag = np.diag(ROTOR_INERTIA * effort), delay + _DRIVE_LAG
    p, i, d = pid_gains(links + rotors, delay)
    inertia = np.median((links + rotors).diagonal(axis1=1, axis2=2), axis=0)
    d = np.minimum(d, effort * max(1.15 * ROTOR_INERTIA / lag, _GEAR_DAMPING))
    reset = np.minimum(i / p, 0.6 * d / _diagonal_bound(links + _HEAVIEST_ROTOR * rotors))
    p = np.minimum.reduce([BANDWIDTH**2 * inertia, 0.33 * d / lag, 3 * d**2 / inertia])
    return np.array([p, p * reset, d])


def _diagonal_bound(matrices: np.ndarray) -> np.ndarray:
    """Return a diagonal matrix's entries, no smaller than any of these, by Gershgorin's discs."""
    scale = np.sqrt(matrices.diagonal(axis1=1, axis2=2))
    return (scale * (np.abs(matrices) / scale[:, None, :]).sum(axis=2)).max(axis=0)
