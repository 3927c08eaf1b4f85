"""Play a bag to a passive controller, and stop when the bag ends.

Only the states and commands are played, under names of their own, so that the recorded commands
cannot reach a robot on the network.
"""

from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.events import matches_action
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import LifecycleNode
from launch_ros.event_handlers import OnStateTransition
from launch_ros.events.lifecycle import ChangeState
from launch_ros.parameter_descriptions import ParameterValue
from lifecycle_msgs.msg import Transition

from amn_control.cli.init import read_description
from amn_control.experiments.logs.contents import LogOptions
from amn_control.experiments.replay.configurations import read_parameter_file
from amn_control.experiments.replay.playback import NAMESPACE, playback
from launch import LaunchDescription

ARGUMENTS = {
    "bag": (None, "A rosbag2 folder or file, with states and commands."),
    "config": ("", "Parameter file. The joints, interface and rate come from the bag otherwise."),
    "urdf": ("", "URDF or xacro file for robot_description."),
    "model": ("", "Model file: loaded if it exists, and saved at the end."),
    "state_topic": ("", "Needed if the bag has several."),
    "command_topic": ("", "Needed if the bag has several."),
    "rate": ("1.0", "Playback speed."),
}


def start(context: Any) -> list[Any]:
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}
    paths = {
        name: Path(given[name]).expanduser().resolve()
        for name in ("bag", "config", "urdf", "model")
    }
    parameters = read_parameter_file(paths["config"]) if given["config"] else {}
    # Never the parameter file's model: that one belongs to the robot.
    parameters["model.path"] = str(paths["model"]) if given["model"] else ""
    if given["urdf"]:
        parameters["robot_description"] = read_description(paths["urdf"], [])
    topics = given["state_topic"] or None, given["command_topic"] or None
    options = LogOptions(*topics, parameters.get("joints"), parameters.get("command_interface"))
    parameters, player = playback(paths["bag"], parameters, options, float(given["rate"]))
    node = LifecycleNode(
        package="amn_control",
        executable="amn_controller",
        name="amn_controller",
        namespace=NAMESPACE,
        parameters=[
            {
                name: _verbatim(value)
                for name, value in parameters.items()
                if value not in ("", [], None)
            }
        ],
        output="screen",
        on_exit=_shut_down,
    )

    def change(transition: int) -> EmitEvent:
        event = ChangeState(lifecycle_node_matcher=matches_action(node), transition_id=transition)
        return EmitEvent(event=event)

    def after(begun: str, reached: str, action: Any) -> RegisterEventHandler:
        return RegisterEventHandler(
            OnStateTransition(
                target_lifecycle_node=node, start_state=begun, goal_state=reached, entities=[action]
            )
        )

    # The first start compiles, so the player waits for the node, not for a fixed time.
    play = ExecuteProcess(cmd=player, output="screen", on_exit=_shut_down)
    return [
        after("configuring", "inactive", change(Transition.TRANSITION_ACTIVATE)),
        after("configuring", "unconfigured", Shutdown(reason="the controller did not configure")),
        after("activating", "active", play),
        node,
        change(Transition.TRANSITION_CONFIGURE),
    ]


def _shut_down(event: Any, context: Any) -> Any:
    """A second Shutdown makes launch_ros raise."""
    return None if context.is_shutdown else Shutdown()


def _verbatim(value: Any) -> Any:
    """Launch would read text as YAML."""
    if isinstance(value, list):
        return ParameterValue(value, value_type=list[str])
    return ParameterValue(value, value_type=str) if isinstance(value, str) else value


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
