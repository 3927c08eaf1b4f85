"""An arm that takes torques."""

from amn_control.ros.launching import job_description
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return job_description("effort_arm.yaml")
