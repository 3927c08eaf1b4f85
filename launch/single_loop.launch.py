"""One loop on Float64 topics."""

from amn_control.ros.launching import job_description
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return job_description("single_loop.yaml")
