"""`amn_plant`: the simulated arm behind the topics of a real one."""

import sys
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from amn_control.demo.link import PlantLink
from amn_control.demo.runs import run_demo

# The node's parameters. `demo_plot`, a file name, makes it run the demo and exit.
DEFAULTS = {
    "command_interface": "effort",
    "update_rate": 500.0,
    "delay": 1,
    "robot_description": "",
    "lock_step": False,
    "demo_plot": "",
}


def serve(node: Node) -> None:
    from amn_control.simulation.arm import Arm

    settings: dict[str, Any] = {
        name: node.declare_parameter(name, value).value for name, value in DEFAULTS.items()
    }
    arm = Arm(
        settings["command_interface"],
        settings["update_rate"],
        settings["delay"],
        urdf=settings["robot_description"],
    )
    link = PlantLink(node, arm, settings["lock_step"])
    if settings["demo_plot"]:
        run_demo(link, Path(settings["demo_plot"]))
        return
    while rclpy.ok():
        link.exchange()


def main() -> None:
    rclpy.init()
    try:
        serve(rclpy.create_node("amn_plant"))
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    except Exception as error:
        if rclpy.ok():  # otherwise a signal closed the context under a call
            sys.exit(f"amn_plant: {error}")
    finally:
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
