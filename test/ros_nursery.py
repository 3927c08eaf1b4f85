"""Imported once, by the process from which the tests fork each node.

A fresh interpreter spends seconds on imports and on loading machine code. A fork spends none, and
is as real a process.
"""

import os
import signal
import sys
import tempfile
import threading

import numpy as np
from rclpy.type_support import check_for_type_support
from sensor_msgs.msg import JointState

from amn_control.control.controller import Controller
from amn_control.control.references.limits import MotionLimits
from amn_control.control.references.source import ReferenceSource
from amn_control.ros.guard import main as guard
from amn_control.ros.node import main as controller
from amn_control.simulation.urdf import DEMO_ARM


def faulty_controller():
    """The real node, whose learning step starts to raise on SIGUSR1."""

    def sabotage(*_):
        Controller.learn = None
        print("armed", flush=True)

    signal.signal(signal.SIGUSR1, sabotage)
    return controller.main()


def controller_that_hangs_in_a_save():
    """The real node, on a disk that takes a file's bytes and then never answers, on SIGUSR1."""

    def hang(*_):
        print("saving", flush=True)
        threading.Event().wait()

    def sabotage(*_):
        os.fsync = hang
        print("armed", flush=True)

    signal.signal(signal.SIGUSR1, sabotage)
    return controller.main()


PROGRAMS = {
    "controller": controller.main,
    "guard": guard.main,
    "faulty": faulty_controller,
    "hanging": controller_that_hangs_in_a_save,
}


def run(program, arguments, environment, log):
    os.environ.update(environment)
    sys.argv[1:], tempfile.tempdir = arguments, None
    with open(log, "a") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    sys.exit(PROGRAMS[program]())


def warm_up():
    check_for_type_support(JointState)
    parameters = {"joints": ["waist"], "update_rate": 500, "gains.waist.p": 1.0}
    warm = Controller.from_parameters(parameters | {"robot_description": DEMO_ARM.read_text()})
    warm.step(1.0, [0.0], None, np.zeros((3, 1)))
    warm.load(warm.snapshot())
    ReferenceSource(MotionLimits(["waist"]))


warm_up()
