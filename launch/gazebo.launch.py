"""The demo arm in Gazebo, with the controller and its guard. Needs ros_gz."""

import shlex

from ament_index_python.packages import get_package_share_path
from launch.actions import (
    AppendEnvironmentVariable,
    DeclareLaunchArgument,
    IncludeLaunchDescription,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from amn_control.ros.launching import controller_actions
from amn_control.simulation.urdf import DEMO_ARM, GAZEBO_WORLD
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    config = get_package_share_path("amn_control") / "config"
    gz_sim = get_package_share_path("ros_gz_sim") / "launch" / "gz_sim.launch.py"
    description = ParameterValue(DEMO_ARM.read_text("utf-8"), value_type=str)
    arguments = [LaunchConfiguration("options"), f" -r {shlex.quote(str(GAZEBO_WORLD))}"]
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "options", default_value="", description="For gz sim: -s is headless."
            ),
            DeclareLaunchArgument(
                "config", default_value=str(config / "gazebo.yaml"), description="Parameter file."
            ),
            AppendEnvironmentVariable("GZ_SIM_RESOURCE_PATH", str(DEMO_ARM.parent)),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(gz_sim)),
                launch_arguments=[("gz_args", arguments), ("on_exit_shutdown", "true")],
            ),
            Node(
                package="ros_gz_bridge",
                executable="parameter_bridge",
                parameters=[{"config_file": str(config / "gazebo_bridge.yaml")}],
                output="screen",
            ),
            *controller_actions(
                [LaunchConfiguration("config"), {"robot_description": description}]
            ),
        ]
    )
