"""The demo: a simulated arm learns its dynamics, prints the result and writes a plot."""

from ament_index_python.packages import get_package_share_path
from launch.actions import DeclareLaunchArgument, SetEnvironmentVariable, Shutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from amn_control.simulation.isolation import local_only_environment, private_namespace
from amn_control.simulation.urdf import DEMO_ARM
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    config = get_package_share_path("amn_control") / "config" / "demo.yaml"
    description = ParameterValue(DEMO_ARM.read_text("utf-8"), value_type=str)
    plot = ParameterValue(LaunchConfiguration("plot"), value_type=str)
    namespace = private_namespace()
    shared = {
        "package": "amn_control",
        "namespace": namespace,
        "remappings": [("/clock", f"{namespace}/clock")],
        "output": "screen",
        "on_exit": Shutdown(),
    }
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "plot", default_value="amn_demo.png", description="File to write"
            ),
            *(SetEnvironmentVariable(*variable) for variable in local_only_environment().items()),
            Node(
                executable="amn_controller",
                parameters=[config, {"robot_description": description}],
                **shared,
            ),
            Node(
                executable="amn_plant",
                parameters=[config, {"lock_step": True, "demo_plot": plot}],
                **shared,
            ),
        ]
    )
