"""Online learning control with associative memory networks."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `amn --help` does not wait for numba.
_HOMES = {
    "Basis": "bases.basis",
    "BSpline": "bases.lattice",
    "Cmac": "bases.cmac",
    "Constant": "bases.lattice",
    "CustomBasis": "bases.custom",
    "Factor": "bases.products",
    "FuzzyVariable": "bases.fuzzy",
    "NeuroFuzzy": "bases.fuzzy",
    "takagi_sugeno": "bases.fuzzy",
    "GaussianAxis": "bases.lattice",
    "Lattice": "bases.lattice",
    "Products": "bases.products",
    "Rbf": "bases.rbf",
    "SplineAxis": "bases.lattice",
    "Sum": "bases.sums",
    "Term": "bases.sums",
    "construct": "learning.construction.construct",
    "FuzzyRule": "learning.fuzzy.rules",
    "apply_rules": "learning.fuzzy.rules",
    "rules_of": "learning.fuzzy.rules",
    "summary_rules": "learning.fuzzy.summary",
    "load_rules": "learning.fuzzy.rule_file",
    "save_rules": "learning.fuzzy.rule_file",
    "Learner": "learning.learner",
    "learn_batch": "learning.batch",
    "Lms": "rules.online",
    "Nlms": "rules.online",
    "Rls": "rules.online",
    "StochasticApproximation": "rules.online",
    "Ud": "rules.online",
    "Controller": "control.controller",
    "Model": "control.model",
    "Lagged": "bases.reserved",
    "RateOf": "bases.reserved",
    "Reserved": "bases.reserved",
    "RigidBody": "bases.rigid_body",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"amn_control has no {name!r}; it has {', '.join(__all__)}")
    return getattr(import_module(f"amn_control.{_HOMES[name]}"), name)
