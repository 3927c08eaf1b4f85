"""Columns that have other names than ours: a known recorder's, or those that `--column` gives."""

import re
from collections.abc import Sequence

from amn_control.experiments.logs.header import Header, is_series, is_time, split_unit
from amn_control.experiments.logs.options import LogOptions
from amn_control.experiments.logs.table import QUANTITIES, ContentError, spelled_as

_UR_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
_RTDE = re.compile(r"(actual_q|actual_qd|actual_current|target_q|target_qd)_([0-5])", re.I)
_RTDE_STATES = {"actual_q": "position", "actual_qd": "velocity", "actual_current": "effort"}
_TCLAB = re.compile(r"(heater|temperature) (\d) \((?:%|degc)\)", re.I)

_MOST_LISTED = 80
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_LOOP_WORDS = {"temperature", "temp", "level", "pressure", "flow", "pv"}
# What a word in a column's name suggests. The first quantity with a word there wins.
_HINTS = {
    "command": {"command", "cmd", "target", "goal", "desired", "action", "output", "u"}
    | {"heater", "valve", "pwm", "mv"},
    "velocity": {"velocity", "vel", "speed", "qd", "dq", "omega"},
    "position": {"position", "pos", "angle", "q", "theta", "encoder", "measurement"} | _LOOP_WORDS,
    "effort": {"effort", "torque", "tau", "current", "load"},
}
_FILLERS = {"actual", "measured", "meas", "present", "state"}.union(*_HINTS.values())


def recorders_meaning(name: str, interface: str | None = None) -> str:
    """Our name for a column of UR's RTDE recorder or of TCLab. Any other name stays."""
    if rtde := _RTDE.fullmatch(name):
        command = "target_qd" if interface == "velocity" else "target_q"
        quantity = (_RTDE_STATES | {command: "command"}).get(rtde[1].lower())
        if quantity and not (quantity == "command" and interface == "effort"):
            return f"{_UR_JOINTS[int(rtde[2])]}_joint/{quantity}"
    if tclab := _TCLAB.fullmatch(name):
        return f"heater{tclab[2]}/{'command' if tclab[1].lower() == 'heater' else 'position'}"
    return name


def recorders_interface(names: Sequence[str]) -> str | None:
    return "process" if any(map(_TCLAB.fullmatch, names)) else None


def header_of(names: Sequence[str], usual: Sequence[str], options: LogOptions) -> Header:
    """`usual` is what the names mean without `--column`."""
    header = Header(names)
    header.read(_as_given(names, options) if options.columns else usual, options)
    if not any("position" in topic.series for topic in header.topics.values()):
        raise ContentError(
            f"it has no joint positions under a name that is known, such as elbow/position. "
            f"{_listed(names)}. Name them with --column SOURCE=NAME, where NAME is time or "
            f"<joint>/<quantity>, and a quantity is {', '.join(QUANTITIES)}",
            [] if options.columns else _guessed_options(names, options),
        )
    return header


def _as_given(names: Sequence[str], options: LogOptions) -> list[str]:
    given = {}
    for source, target in options.columns.items():
        name, unit = split_unit(target.strip())
        if not (is_time(name) or is_series(name)):
            raise ContentError(
                f"--column gives the name {target!r}; use time or <joint>/<quantity>, where a "
                f"quantity is {', '.join(QUANTITIES)}"
            )
        place = _place_of(source.strip(), names)
        unit = unit or split_unit(names[place])[1]
        given[place] = f"{name} [{unit}]" if unit else name
    # A given column displaces one that has the same name in the file.
    taken = {split_unit(name)[0].casefold() for name in given.values()}
    own = ["time" if is_time(name) else split_unit(name)[0].casefold() for name in names]
    return [given.get(at, "" if own[at] in taken else name) for at, name in enumerate(names)]


def _place_of(source: str, names: Sequence[str]) -> int:
    stems = [split_unit(name)[0] for name in names]
    for known in (names, stems):
        places = [at for at, name in enumerate(known) if name == spelled_as(source, known)]
        if len(places) == 1:
            return places[0]
        if places:
            raise ContentError(f"several columns are named {source!r}; give --column its number")
    if source.isdecimal() and 1 <= int(source) <= len(names):
        return int(source) - 1
    raise ContentError(f"it has no column {source!r}. {_listed(names)}")


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" * (len(names) > _MOST_LISTED)
    return f"Its columns are {', '.join(repr(name[:80]) for name in names[:_MOST_LISTED])}{more}"


def _guessed_options(names: Sequence[str], options: LogOptions) -> list[str]:
    """From the words in the names, or failing that from the columns' order."""
    sources: dict[str, str] = {}
    loop = False
    for name in names:
        words = [word.lower() for word in _WORD.findall(split_unit(name)[0])]
        quantity = next((q for q, hints in _HINTS.items() if hints.intersection(words)), None)
        if quantity:
            joint = "_".join(word for word in words if word not in _FILLERS) or "1"
            joint = f"joint{joint}" if joint.isdecimal() else joint
            sources.setdefault(f"{joint}/{quantity}", name)
            loop |= bool(_LOOP_WORDS.intersection(words))
        elif is_time(name) or {"time", "elapsed", "millis", "seconds"}.intersection(words):
            sources.setdefault("time", name)
    placed = {name.partition("/")[0] for name in sources if name.endswith("/position")}
    sources = {n: source for n, source in sources.items() if n.split("/")[0] in {"time", *placed}}
    if not placed:
        sources = dict(zip(["time", "joint1/position", "joint1/command"], names, strict=False))
    interface = ["--interface", "process"] if loop and not options.interface else []
    return interface + [f"--column={source}={name}" for name, source in sources.items()]
