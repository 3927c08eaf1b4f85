"""Reads a ROS parameter file, as the node would see it."""

import yaml


def read_parameters(path, node="/**"):
    return _flattened(yaml.safe_load(path.read_text("utf-8"))[node]["ros__parameters"])


def _flattened(tree, prefix=""):
    flat = {}
    for name, value in tree.items():
        nested = isinstance(value, dict)
        flat |= _flattened(value, f"{prefix}{name}.") if nested else {prefix + name: value}
    return flat
