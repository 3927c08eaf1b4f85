"""A controller process and a node to talk to it, where no real robot can hear them."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import rclpy
import yaml
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from amn_control.simulation.isolation import local_only_environment, private_namespace

# Nothing real can be harmed, so there is no guard.
SIMULATED = {"use_sim_time": True, "guard.required": False}


@contextmanager
def private_controller(parameters: dict[str, Any]) -> Iterator[tuple[Node, Callable[[], bool]]]:
    """Yield a node beside an `amn_controller` on simulated time, and a test that it is alive."""
    os.environ.update(local_only_environment())
    namespace = private_namespace()
    remaps = ["--ros-args", "-r", f"__ns:={namespace}", "-r", f"/clock:={namespace}/clock"]
    with ExitStack() as stack:
        file = stack.enter_context(tempfile.NamedTemporaryFile("w", suffix=".yaml"))
        yaml.safe_dump({"/**": {"ros__parameters": parameters | SIMULATED}}, file)
        program = [sys.executable, "-m", "amn_control.ros.node.main"]
        options = ["--params-file", file.name, "--log-level", "error"]
        controller = stack.enter_context(subprocess.Popen([*program, *remaps, *options]))
        rclpy.init(args=remaps, signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(rclpy.shutdown)
        stack.callback(controller.terminate)
        yield rclpy.create_node("amn_plant"), lambda: controller.poll() is None
