"""Turns the figures of `analysis` into advice, for diagnostics and reports."""

import math

_GRADIENT_RULES = ("lms", "nlms", "stochastic_approximation")
_UNKNOWN = math.nan  # compares false with everything, so it triggers no advice


def advise(
    rule: str,
    *,
    orthogonality: float = _UNKNOWN,
    condition_number: float = _UNKNOWN,
    interference: float = _UNKNOWN,
    error_ratio: float = _UNKNOWN,
    noise_share: float = _UNKNOWN,
    unexplained: float = _UNKNOWN,
    coverage: float = _UNKNOWN,
    budget_used: float = _UNKNOWN,
) -> tuple[str, ...]:
    """Return what to change, most urgent first. Pass the figures that you have.

    rule: a `learning.rule` name.
    orthogonality, condition_number, interference: as the functions of those names return them.
    error_ratio: RMS a posteriori error over RMS a priori error.
    noise_share: the capture zone's radius over the RMS weight.
    unexplained: the MSE over the variance of the target.
    coverage: the share of basis functions that data has activated.
    budget_used: the share of covariance rows that are taken.
    """
    gradient, name = rule in _GRADIENT_RULES, rule.upper() if "_" not in rule else "this rule"
    findings = (
        (
            error_ratio > 1.001,
            "each update makes its own error larger: lower the rate, or use nlms or rls",
        ),
        (
            gradient and orthogonality < 0.1,
            f"inputs nearly parallel: {name} will be slow, use rls",
        ),
        (
            gradient and condition_number > 1e3,
            f"condition number {condition_number:.2g}: {name} will be slow on some weights, "
            "use rls",
        ),
        (
            rule == "rls" and condition_number > 1e10,
            f"condition number {condition_number:.2g}: rounding may degrade rls, use ud",
        ),
        (
            gradient and interference > 0.5,
            "learning one sample disturbs the others: use narrower basis functions, or rls",
        ),
        (
            rule in ("lms", "nlms") and noise_share > 0.1,
            "the weights wander in a large capture zone: lower the rate, add a dead zone, or use "
            "stochastic_approximation",
        ),
        (
            unexplained > 0.5,
            "the network explains less than half of the target: an input may be missing, the "
            "delay wrong, or the motion too small",
        ),
        (
            budget_used >= 1,
            "every covariance row is taken: raise model.budget to learn new regions in full",
        ),
        (
            coverage < 0.1,
            f"only {coverage:.0%} of the basis functions have seen data: the model holds only "
            "near the motion so far",
        ),
    )
    return tuple(text for applies, text in findings if applies)
