"""The sub-networks for first-order plants: a mobile base, and a single loop."""

from itertools import combinations

import numpy as np

from amn_control.bases.products import Factor
from amn_control.control.network.lattices import Span
from amn_control.control.network.terms import Product, Terms

# Nested ranges of speed, in m/s or rad/s.
_SPEED_LEVELS = (("creeping", 0.1), ("slow", 0.6), ("fast", 3.6))
# Nested ranges of a surveyed signal, in deviations from its mean.
_REACHES = (3.0, 12.0, 48.0, 192.0)


def add_twist_terms(terms: Terms) -> None:
    count = len(terms.joints)
    everyone = np.ones(count)
    products: dict[Product, np.ndarray] = {(): 0.1 * everyone}
    for j, (name, only) in enumerate(zip(terms.joints, np.eye(count), strict=True)):
        sign, rate = Factor(j, "tanh", 0.0, 0.03), Factor(count + j)
        products |= {(Factor(j),): everyone, (rate,): 0.3 + only, (sign, rate): 0.1 * only}
        for k in range(count):
            products[sign, Factor(j), Factor(k)] = 0.3 * everyone
            products[sign, Factor(j), Factor(count + k)] = 0.1 * everyone
        for level, top in _SPEED_LEVELS:
            terms.add_lattice(f"{name}, {level}", [j], [Span(j, -top, top, 12)], 3, 0.03)
    for pair in combinations(range(count), 2):
        name = " and ".join(terms.joints[j] for j in pair)
        terms.add_lattice(name, pair, [Span(j, -2.0, 2.0, 8) for j in pair], 2, 0.02)
    terms.add_products("drives", products)


def add_process_terms(terms: Terms, centres: np.ndarray, units: np.ndarray) -> None:
    count = len(terms.joints)
    everyone = np.ones(count)
    products: dict[Product, np.ndarray] = {(): everyone}
    for j, name in enumerate(terms.joints):
        level, rate = Factor(j, "value", centres[j], units[j]), count + j
        speed = Factor(rate, "value", 0.0, units[rate])
        products |= {(level,): 0.3 * everyone, (speed,): 0.3 * everyone}
        products |= {(level, speed): 0.05 * everyone, (speed, speed): 0.03 * everyone}
        for reach in _REACHES:
            levels = [_around(j, centres[j], reach * units[j])]
            rates = _around(rate, 0.0, reach * units[rate])
            spread = 0.02 * np.sqrt(reach / _REACHES[0])
            terms.add_lattice(f"{name} level", [j], levels, 3, spread)
            terms.add_lattice(f"{name} level and rate", [j], [*levels, rates], 3, spread)
    terms.add_products("process", products)


def add_extra_terms(terms: Terms, centres: np.ndarray, units: np.ndarray) -> None:
    """Each extra input acts alone, and scales each joint's position and velocity."""
    count = len(terms.joints)
    products: dict[Product, np.ndarray] = {}
    for k in range(3 * count, len(centres)):
        extra = Factor(k, "value", centres[k], units[k])
        products[(extra,)] = np.full(count, 0.3)
        for j in range(2 * count):
            signal = Factor(j, "value", centres[j], units[j])
            products[extra, signal] = 0.05 * np.eye(count)[j % count]
        for reach in _REACHES[:2]:
            span = [_around(k, centres[k], reach * units[k])]
            terms.add_lattice(terms.inputs[k], range(count), span, 3, 0.03)
    if products:
        terms.add_products("extra inputs", products)


def _around(column: int, centre: float, reach: float) -> Span:
    return Span(column, centre - reach, centre + reach, 6)
