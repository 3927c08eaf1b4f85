import subprocess
import sys
from pathlib import Path

import pytest

from amn_control import Controller
from amn_control.control.settings.parameter import ParameterError
from amn_control.control.settings.reference_page import reference_page
from amn_control.simulation.urdf import chain

GOOD = {"joints": ["joint1"], "command_interface": "effort", "update_rate": 50, "gains.joint1.p": 5}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learning.rul": "rls"}, "unknown parameter learning.rul. Did you mean learning.rule"),
        ({"gains.elbow.p": 1}, "gains.elbow.p.*one of joint1"),
        ({"gains.joint1.d": -1}, "gains.joint1.d must be one finite number of 0 or more"),
        ({"gains.joint1.i": [1, 2]}, "gains.joint1.i must be one finite number"),
        ({"gains.joint1.p": 0}, "gains.joint1.p must be above 0"),
        ({"update_rate": float("nan")}, "update_rate must be"),
        ({"update_rate": None}, "update_rate is required"),
        ({"model.basis": "spline"}, "one of bspline, neuro_fuzzy, cmac, rbf"),
        ({"model.budget": 10**6}, "model.budget must be one whole number from 16 to 4096"),
        ({"learning.enabled": "no"}, "learning.enabled must be true or false"),
        ({"joints": []}, "joints is required"),
        ({"joints": ["a", "a"]}, "without repeats"),
        ({"joints": [True]}, "quote names"),
        ({"joints": [f"j{k}" for k in range(1000)]}, "the limit is 32"),
        ({"continuous_joints": ["wheel"]}, "'wheel'; the joints are joint1"),
        ({"limits.joint1.min": 2, "limits.joint1.max": 1}, "limits.joint1.min must be below"),
        ({"loop_delay": 60}, "loop_delay must be at most"),
        ({"robot_description": "arm.urdf"}, "text of a URDF, not a path"),
        ({"robot_description": chain(2).replace("joint1", "hip")}, "has hip, joint2"),
        ({"model.rules": "missing.yaml"}, "model.rules.*missing.yaml"),
    ],
)
def test_a_bad_parameter_is_named_with_what_is_valid(change, message):
    with pytest.raises(ParameterError, match=message):
        Controller.from_parameters(GOOD | change)


def test_live_changes_apply_all_or_none():
    controller = Controller.from_parameters(GOOD | {"robot_description": chain(3)})
    for bad in ({"update_rate": 10}, {"mode": "passive"}, {"loop_delay": 60}):
        with pytest.raises(ParameterError, match=next(iter(bad))):
            controller.set_parameters({"gains.joint1.p": 9} | bad)
    reference = [[0.1], [0.0], [0.0]]
    assert controller.step(0.0, [0.0], [0.0], reference) == pytest.approx([0.5])
    controller.set_parameters({"gains.joint1.p": 7})
    assert controller.step(0.02, [0.0], [0.0], reference) == pytest.approx([0.7])


def test_the_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "parameters.md"
    assert page.read_text("utf-8") == reference_page(), "run `make docs`"


def test_the_controller_imports_no_ros():
    code = "import sys; from amn_control import Controller; print('rclpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
