"""Announced payloads, and what the diagnostics say of the model."""

import math

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import Float64

from amn_control.control.model import Model


def test_a_payload_is_taken_or_rejected_and_findings_are_shown(rig, trained):
    path = trained("effort")
    model = Model.load(path)
    model.ripples[1][0] = 40.0
    model.save(path)
    rig = rig(model__path=path, learning__enabled=False, topics__payload="gripper/mass").start()
    rig.wait(lambda: "shoulder: ripple of" in rig.value("found"))

    def announce(mass):
        rig.publish("gripper/mass", Float64(data=mass))

    def holds(mass):
        return float(rig.value("payload (kg)")) == pytest.approx(mass, abs=1e-6)

    announce(0.5)
    rig.run_until(lambda: holds(0.5))
    for mass in (-1.0, math.nan, 1e6):
        announce(mass)
        rig.run_until(lambda mass=mass: f"not {mass}" in rig.says())
        assert "rejected a payload: mass must be" in rig.says()
        assert rig.status["amn_controller"].level == DiagnosticStatus.WARN
        assert holds(0.5)
    announce(0.0)
    rig.run_until(lambda: holds(0.0))
