"""What it takes to play a bag to a live passive node."""

from pathlib import Path
from typing import Any

from amn_control.control.settings.schema import validate
from amn_control.experiments.logs.bag import is_bag
from amn_control.experiments.logs.log import Log
from amn_control.experiments.logs.options import LogOptions
from amn_control.experiments.logs.table import LogError
from amn_control.experiments.replay.run import node_parameters

NAMESPACE = "/amn_replay"
_NOMINAL_TYPES = {
    "array": "Float64MultiArray",
    "controller_state": "JointTrajectoryControllerState",
}
_DISCOVERY_SECONDS = 5  # before playing: what is sent before the node is found is lost


def playback(
    bag: Path, given: dict[str, Any], options: LogOptions, rate: float = 1.0
) -> tuple[dict[str, Any], list[str]]:
    """Return the node's parameters, and the command that plays the bag to it."""
    if not is_bag(bag) or bag.suffix == ".bag":
        raise LogError(f"{bag} is not a rosbag2 recording; `amn replay` reads other logs")
    with Log(bag, options) as log:
        if log.command_kind not in _NOMINAL_TYPES or log.state_topic == log.command_topic:
            raise LogError(
                f"the live node needs JointState states, and commands as Float64MultiArray or "
                f"controller_state, which {bag} lacks; `amn replay` does not"
            )
        names = {
            log.state_topic: f"{NAMESPACE}/states",
            str(log.command_topic): f"{NAMESPACE}/sent",
        }
        parameters = node_parameters(log, given)
    parameters = {
        name: value for name, value in parameters.items() if not name.startswith("topics.")
    }
    parameters |= {
        "topics.state": names[log.state_topic],
        "topics.nominal": names[str(log.command_topic)],
        "topics.nominal_type": _NOMINAL_TYPES[log.command_kind],
        "autostart": False,
        "use_sim_time": False,  # steps come from the stamps, and no /clock is published
    }
    validate(parameters)
    player = ["ros2", "bag", "play", str(bag), "--rate", str(rate), "--disable-keyboard-controls"]
    player += ["--delay", str(_DISCOVERY_SECONDS), "--topics", *names]
    return parameters, [*player, "--remap", *(f"{old}:={new}" for old, new in names.items())]
