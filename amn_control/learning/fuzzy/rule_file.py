"""Fuzzy rules in YAML.

The file is read as a tree of text, not as YAML's types. That keeps `no`, `on`, `y` and `010` as
the names they were meant to be, shows repeated keys, and gives each error its line.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from amn_control.bases.fuzzy import FuzzyVariable, plain
from amn_control.learning.fuzzy.rule_base import find
from amn_control.learning.fuzzy.rules import FuzzyRule
from amn_control.learning.model_file import PathLike

MAX_BYTES = 2**24
_FILE_KEYS = ("rules", "input_sets", "output_sets")
_RULE_KEYS = ("if", "then", "times", "confidence", "network", "support")
_EXAMPLE = "- {if: {elbow/velocity: positive}, then: {elbow: 6.1}}"


def load_rules(path: PathLike) -> list[FuzzyRule]:
    """Read rules for `apply_rules`. Any fault is a ValueError that names the file and line."""
    try:
        if Path(path).expanduser().stat().st_size > MAX_BYTES:
            raise ValueError(f"{path}: a rule file may have at most {MAX_BYTES >> 20} MiB")
        with Path(path).expanduser().open("rb") as file:
            root = yaml.compose(file, yaml.BaseLoader)
    except (OSError, RecursionError, yaml.YAMLError) as error:
        raise ValueError(f"cannot read the rules in {path}: {error}") from None
    sections = _fields(root, _FILE_KEYS) if isinstance(root, yaml.MappingNode) else {"rules": root}
    listed = sections.get("rules")
    if not isinstance(listed, yaml.SequenceNode):
        raise ValueError(f"{path} must hold a list of rules, such as: {_EXAMPLE}")
    inputs = _named(sections.get("input_sets"))
    variables = {plain(name): _variable(name, node) for name, node in inputs.items()}
    centres = {plain(n): _number(node) for n, node in _named(sections.get("output_sets")).items()}
    return [rule for node in listed.value for rule in _rules(node, variables, centres)]


def save_rules(path: PathLike, rules: Iterable[FuzzyRule]) -> None:
    """Write rules at full precision, for editing or for `load_rules`."""
    entries = []
    for rule in rules:
        if rule.sets:
            raise ValueError(f"only rules on a network's own sets can be saved, not: {rule}")
        entry = {"if": dict(rule.conditions), "then": {rule.output: rule.value}}
        extras = {"times": list(rule.times), "network": rule.network, "support": rule.support}
        confidence = {} if rule.confidence == 1 else {"confidence": rule.confidence}
        entries.append(entry | confidence | {key: v for key, v in extras.items() if v})
    text = yaml.safe_dump(
        {"rules": entries}, sort_keys=False, default_flow_style=None, allow_unicode=True
    )
    Path(path).expanduser().write_text(text, "utf-8")


def _rules(
    node: yaml.Node, variables: dict[str, FuzzyVariable], centres: dict[str, float]
) -> Iterator[FuzzyRule]:
    """Yield a rule for each output of one entry."""
    fields = _fields(node, _RULE_KEYS)
    if "if" not in fields or "then" not in fields or not fields["then"].value:
        raise _fault(node, f"a rule needs `if` and `then`, such as: {_EXAMPLE}")
    conditions = {name: _texts(sets) for name, sets in _mapping(fields["if"]).items()}
    readers = {"times": _texts, "confidence": _number, "network": _text, "support": _number}
    options: dict[str, Any] = {k: read(fields[k]) for k, read in readers.items() if k in fields}
    options["sets"] = {n: variables[plain(n)] for n in conditions if plain(n) in variables}
    for output, then in _mapping(fields["then"]).items():
        value: float | str = _text(then)
        if plain(_text(then)) in centres:
            value = centres[plain(_text(then))]
        elif _is_number(_text(then)):
            value = _number(then)
        elif centres:
            raise _fault(then, f"{value!r} is neither a number nor one of {', '.join(centres)}")
        yield FuzzyRule(conditions, output, value, origin=_place(node), **options)


def _variable(name: str, node: yaml.Node) -> FuzzyVariable:
    peaks = {label: _number(peak) for label, peak in _named(node).items()}
    if not 2 <= len(set(peaks.values())) == len(peaks):
        raise _fault(node, f"{name} needs two or more sets, each with a peak of its own")
    return FuzzyVariable.triangular(name, peaks)


def _named(node: yaml.Node | None) -> dict[str, yaml.Node]:
    pairs = {} if node is None else _mapping(node)
    if node and len(set(map(plain, pairs))) < len(pairs):
        raise _fault(node, "two of these names differ only in case or separators")
    return pairs


def _place(node: yaml.Node) -> str:
    return f"{node.start_mark.name}, line {node.start_mark.line + 1}"


def _fault(node: yaml.Node, message: str) -> ValueError:
    return ValueError(f"{_place(node)}: {message}")


def _mapping(node: yaml.Node) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise _fault(node, f"expected `name: value` pairs, as in: {_EXAMPLE}")
    pairs = {}
    for key, value in node.value:
        if _text(key) in pairs:
            raise _fault(key, f"{key.value!r} is given twice")
        if isinstance(value, yaml.ScalarNode) and not value.value:
            raise _fault(key, f"{key.value!r} has no value (a decimal needs a point, not a comma)")
        pairs[key.value] = value
    return pairs


def _fields(node: yaml.Node, keys: Sequence[str]) -> dict[str, yaml.Node]:
    fields = {}
    for name, value in _mapping(node).items():
        try:
            key = keys[find("key", name, keys)]
        except ValueError as error:
            raise _fault(value, str(error)) from None
        if key in fields:
            raise _fault(value, f"{key!r} is given twice")
        fields[key] = value
    return fields


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _fault(node, "expected one name or number")
    return node.value


def _texts(node: yaml.Node) -> tuple[str, ...]:
    items = node.value if isinstance(node, yaml.SequenceNode) and node.value else [node]
    return tuple(map(_text, items))


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def _number(node: yaml.Node) -> float:
    if not _is_number(_text(node)):
        raise _fault(node, f"expected a finite number, not {node.value!r}")
    return float(node.value)
