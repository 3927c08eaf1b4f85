"""An arm with position servos, such as a UR or Dynamixels, under MoveIt."""

from amn_control.ros.launching import job_description
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return job_description("position_arm.yaml")
