"""Starts trajectories on a ReferenceSource."""

from amn_control.control.references.trajectory import trajectory


def plan(references, names, points, start=0.0):
    return trajectory(names, points, start, references.time, references.value, references.limits)


def follow(references, *arguments):
    references.follow(plan(references, *arguments))
    return references.current
