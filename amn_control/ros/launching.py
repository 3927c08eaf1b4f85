"""What the launch files share. Importing this needs launch_ros."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.launch_description import LaunchDescription
from launch.substitutions import Command, LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

PACKAGE = "amn_control"


def controller_actions(
    parameters: Sequence[Any], name: str = "amn_controller", namespace: str = ""
) -> list[Any]:
    """Return the controller and its guard. The guard stays when the controller dies."""
    common = {"package": PACKAGE, "namespace": namespace or None, "output": "screen"}
    return [
        Node(executable="amn_controller", name=name, parameters=list(parameters), **common),
        Node(
            executable="amn_guard",
            name=f"{name.removesuffix('_controller')}_guard",
            parameters=[{"controller": name}],
            respawn=True,
            respawn_delay=1.0,
            **common,
        ),
    ]


def job_description(example: str | None = None) -> Any:
    """Return a launch description. Without an example from config/, `config` is required."""
    default = example and str(Path(get_package_share_directory(PACKAGE), "config", example))
    arguments = {
        "config": (default, "Parameter file."),
        "urdf": ("", "URDF or xacro file for robot_description. Empty keeps the parameter file's."),
        "model": ("", "Model file for model.path. Empty keeps the parameter file's."),
        "use_sim_time": ("", "true or false. Empty keeps the parameter file's."),
        "name": ("amn_controller", "The controller's node name."),
        "namespace": ("", "Namespace of both nodes."),
    }

    def start(context: Any) -> list[Any]:
        given = {name: LaunchConfiguration(name).perform(context) for name in arguments}
        config = Path(given["config"]).expanduser().resolve(strict=True)
        overrides: dict[str, Any] = {}
        if given["urdf"]:
            path = Path(given["urdf"]).expanduser()
            expand = Command(f"xacro {shlex.quote(str(path))}")
            urdf = expand if path.suffix == ".xacro" else path.read_text("utf-8")
            overrides["robot_description"] = ParameterValue(urdf, value_type=str)
        if given["model"]:
            overrides["model.path"] = ParameterValue(given["model"], value_type=str)
        if given["use_sim_time"]:
            choice = LaunchConfiguration("use_sim_time")
            overrides["use_sim_time"] = ParameterValue(choice, value_type=bool)
        return controller_actions([config, overrides], given["name"], given["namespace"])

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
