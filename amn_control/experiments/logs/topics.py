"""Choosing the state and command topics of a log."""

import re
from collections.abc import Mapping, Sequence

from amn_control.control.plants import ARM_INTERFACES
from amn_control.control.settings.node import SIGNALS
from amn_control.experiments.logs.table import ContentError, Topic

NO_COMMANDS = "none"
_COMMAND_NAME = re.compile(r"command|cmd|target|desired|goal|output$", re.I)
# Set-points, errors, and this package's telemetry and guard are neither states nor commands.
_NEITHER = re.compile(rf"/(reference|setpoint|error)$|/guard/|amn_\w+/\w+/({'|'.join(SIGNALS)})$")


def state_topic(topics: Mapping[str, Topic], wanted: str | None, commands: str | None) -> str:
    able = [name for name, topic in topics.items() if "position" in topic.series]
    if wanted is not None:
        return _named(wanted, able, "joint positions")
    likely = [n for n in able if not _COMMAND_NAME.search(_leaf(n)) and not _NEITHER.search(n)]
    likely = [n for n in likely if n.lstrip("/") != (commands or "").lstrip("/")] or likely
    likely = [name for name in likely if topics[name].kind != "controller_state"] or likely
    if not able:
        raise ContentError("it has no joint positions; a CSV file needs <joint>/position columns")
    return _only(likely or able, "states", "--state-topic")


def command_topic(topics: Mapping[str, Topic], states: str, wanted: str | None) -> str | None:
    if wanted == NO_COMMANDS:
        return None
    able = able_to_command(topics, states)
    if wanted is not None:
        return _named(wanted, able, "commands")
    if states in able:
        return states
    joints = topics[states].series["position"]
    likely, possible = [], []
    for name in able:
        topic = topics[name]
        names = next(iter(command_series(topic, False).values()))
        if _NEITHER.search(name) or (topic.kind != "array" and not set(names) & set(joints)):
            continue
        if topic.kind == "controller_state" or _COMMAND_NAME.search(name):
            likely.append(name)
        elif len(names) == len(joints) if topic.kind == "array" else not _like_states(topic):
            possible.append(name)
    if not likely and not possible:
        return None
    return _only(likely or possible, "commands", "--command-topic")


def able_to_command(topics: Mapping[str, Topic], states: str) -> list[str]:
    return [name for name, topic in topics.items() if command_series(topic, name == states)]


def command_series(topic: Topic, holds_states: bool) -> dict[str, list[str]]:
    """The topic's series that may be commands. The effort among the states is never one."""
    if topic.kind == "scalar" and holds_states:
        return {}
    if topic.kind == "joint_state" and not holds_states:
        quantities = [*ARM_INTERFACES, "command"]
    else:
        quantities = ["command", *(f"output/{interface}" for interface in ARM_INTERFACES)]
    return {quantity: topic.series[quantity] for quantity in quantities if quantity in topic.series}


def _like_states(topic: Topic) -> bool:
    return topic.kind == "joint_state" and "position" in topic.series


def _leaf(name: str) -> str:
    return name.rpartition("/")[2]


def _named(wanted: str, able: Sequence[str], what: str) -> str:
    for name in able:
        if name.lstrip("/") == wanted.lstrip("/"):
            return name
    raise ContentError(
        f"it has no {what} on {wanted}; topics with {what}: {', '.join(able) or 'none'}"
    )


def _only(names: Sequence[str], what: str, option: str) -> str:
    if len(names) > 1:
        listed = ", ".join(sorted(name or '""' for name in names))
        raise ContentError(
            f"several topics could hold the {what}: {listed}. Choose one with {option}"
        )
    return names[0]
