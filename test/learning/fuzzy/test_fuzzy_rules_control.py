import numpy as np
import pytest

from amn_control import Controller
from amn_control.control.network.offline import Offline

RULES = """
input_sets:
  elbow/velocity: {small negative: -0.03, zero: 0, small positive: 0.03, large positive: 2}
rules:
  - {if: {elbow/velocity: small positive}, then: {elbow: 6.1}}
  - {if: {elbow/velocity: large positive}, then: {elbow: 9}}
  - {if: {elbow/velocity: negative}, then: {elbow: -5}}
"""


@pytest.mark.parametrize("basis", ["bspline", "neuro_fuzzy", "cmac", "rbf"])
def test_the_controllers_own_network_starts_from_rules(tmp_path, basis):
    (tmp_path / "rules.yaml").write_text(RULES)
    settings = {"model.rules": str(tmp_path / "rules.yaml"), "model.basis": basis}
    robot = {"joints": ["shoulder", "elbow"], "update_rate": 500}
    robot |= {f"gains.{joint}.p": 100 for joint in robot["joints"]}
    model = Controller.from_parameters(robot | settings).snapshot()
    X = np.zeros((4, 6))
    X[:, model.inputs.index("elbow/velocity")] = -1, 0, 0.05, 2
    expected = np.outer([-5, 0, 6.1, 9], [0, 1])
    inputs = Offline(model).steady_inputs(X)
    assert model.learner.predict(inputs) == pytest.approx(expected, abs=0.5)
