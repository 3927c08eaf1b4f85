"""Makes models ready for one controller's loop. That is slow, so any thread may do it."""

from typing import NamedTuple

import numpy as np

from amn_control.bases.rigid_body import RigidBody
from amn_control.control.loop import Parts, boxed
from amn_control.control.model import Model
from amn_control.control.network.design import new_model, survey_length
from amn_control.control.network.layout import Arrangement, private_copy
from amn_control.control.network.state import Network
from amn_control.control.network.suitability import check_suits
from amn_control.control.plants import PLANTS
from amn_control.control.settings.schema import Settings
from amn_control.control.step.state import State
from amn_control.jit import Box

ROWS = 1024  # that `observe_many` hands over at a time


class Prepared(NamedTuple):
    """A model that is ready for `Controller.install`."""

    model: Model
    arrangement: Arrangement
    parts: Parts
    box: Box
    address: int  # of the box; the loop would never give back a reference to the box itself
    awaits_pose: bool = False


class Workshop:
    def __init__(self, settings: Settings, body: RigidBody | None, state: State) -> None:
        self._settings, self._body, self._state = settings, body, state

    def new(self, pose: np.ndarray | None) -> Prepared:
        """Nothing learned. Without a URDF, an arm's terms are centred on its pose."""
        settings, count = self._settings, len(self._state.joints)
        centres = np.zeros(3 * count + len(self._state.extra))
        centres[:count] = 0.0 if pose is None else pose
        prepared = self._lay_out(new_model(settings, self._body, centres))
        prepared.arrangement.await_survey(survey_length(settings))
        centred = self._body is None and PLANTS[settings["command_interface"]].jointed
        return prepared._replace(awaits_pose=centred and pose is None)

    def saved(self, model: Model, name: str, pose: np.ndarray | None) -> Prepared:
        check_suits(model, self._settings, name, self._body)
        if not model.learner.support.any():  # saved before any motion, so its ranges are not set
            new, weights = self.new(pose), model.learner.weights
            if not weights.any() or np.array_equal(weights, new.model.learner.weights):
                return new
        return self._lay_out(private_copy(model))

    def surveyed(self, network: Network) -> Prepared:
        """A new model for the ranges that this network has seen."""
        centres, squares = network.training.survey
        units = np.sqrt(squares / network.own[0].progress.surveyed)
        # An input that has not moved yet is expected to move by a part of its own size.
        units = np.where(units > 1e-6 * np.abs(centres) + 1e-30, units, 0.1 * np.abs(centres) + 0.1)
        return self._lay_out(new_model(self._settings, self._body, centres, units))

    def _lay_out(self, model: Model) -> Prepared:
        state, joints = self._state, self._settings["joints"]
        limits = [joint.limits for joint in state.joints]
        arrangement = Arrangement(model, joints, self._settings["model.extra_inputs"], limits)
        rows = np.zeros((ROWS, 1 + 3 * len(joints) + len(state.extra)))
        parts = Parts(state, arrangement.network, rows, np.zeros((ROWS, len(joints))))
        return Prepared(model, arrangement, parts, *boxed(parts))
