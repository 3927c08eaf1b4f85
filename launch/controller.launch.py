"""The controller and its guard, with the parameter file given as `config:=`."""

from amn_control.ros.launching import job_description
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return job_description()
