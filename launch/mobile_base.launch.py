"""A mobile base, between Nav2 and the drive."""

from amn_control.ros.launching import job_description
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return job_description("mobile_base.yaml")
