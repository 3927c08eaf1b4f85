"""Lays a model out for the compiled loop."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from amn_control.bases.reserved import Lagged, RateOf, Reserved
from amn_control.bases.rigid_body import RigidBody
from amn_control.control.adapt.ripple import BINS
from amn_control.control.model import Model
from amn_control.control.network.calibration import CALIBRATION
from amn_control.control.network.design import BENDS, DEAD_BAND, TIMING
from amn_control.control.network.parts import OrderedTable, findings, is_candidate, terms_of
from amn_control.control.network.signals import RIPPLES, derived_names, input_names
from amn_control.control.network.state import (
    KNOWN_LOADS,
    ROUGH,
    ROWS,
    SUMS,
    TRAILS,
    Candidate,
    Carrier,
    Network,
    Output,
    Own,
    Tool,
    Training,
    Wiring,
)
from amn_control.control.plants import PLANTS
from amn_control.control.step.state import Limits
from amn_control.jit.records import Rows, column, rows_of
from amn_control.learning.learner import Learner
from amn_control.rules.online import Rls

# For a model that was not learned here: its samples' noise is taken as 3% of the target.
_ASSUMED_PRECISION = 1e3
# Terms whose functions the loop supplies, and how many a joint has.
_RESERVED = {TIMING: 1, BENDS: 1, DEAD_BAND: 2}
_ROUGH_DOUBT = 10.0  # the variance of each weight of the rough plant, over that of a sample
_HEAVIEST = 0.5  # of the arm's mass: the largest payload that is believed unannounced


def private_copy(model: Model) -> Model:
    """A copy in which each joint has a covariance of its own, so that it can learn alone."""
    shared = model.learner
    if shared.prior.ndim == 2 or shared.outputs == 1:
        return replace(model, learner=shared.copy())
    count = shared.outputs
    learner = Learner(shared.basis, shared.rule, count, np.tile(shared.prior, (count, 1)))
    functions = covariance = None
    if isinstance(shared.rule, Rls):
        functions, covariance = ([part] * count for part in shared.covariance())
    learner.start_from(shared.weights, covariance, functions, shared.support)
    return replace(model, learner=learner)


class Arrangement:
    """A model's Network, which shares the model's memory, for these joints in this order."""

    def __init__(
        self, model: Model, joints: Sequence[str], extra: Sequence[str], limits: Sequence[Limits]
    ) -> None:
        self._model, self._terms = model, list(terms_of(model.learner.basis))
        self._order = [model.joints.index(joint) for joint in joints]
        self._given = input_names(joints, extra)
        signals = self._given + derived_names(joints)
        self._sources = np.array([signals.index(name) for name in model.inputs], np.int64)
        self._table = OrderedTable.of(model.learner.basis)
        self.candidates: list[tuple[str, int]] = []  # each one's name and first weight
        own, outputs = rows_of(Own), self._outputs(limits)
        own[0].window.orthogonality, own[0].progress.next_joint = 1.0, len(joints)
        wiring = self._wiring(own[0], outputs, len(signals))
        self.network = Network(own, outputs, model.learner.memory, wiring, self._training(outputs))
        self.sort()

    def sort(self) -> None:
        """Leave the candidates that are not in use out of the command's way."""
        live = column(self.network.training.candidates, lambda candidate: candidate.live)
        dormant = [
            first for (_, first), used in zip(self.candidates, live, strict=True) if not used
        ]
        self._table.sort(self.network.own[0].layout, dormant)

    def found(self) -> tuple[str, ...]:
        """What the model has grown beyond its first structure, in words."""
        wiring, candidates = self.network.wiring, self.network.training.candidates
        live = column(candidates, lambda candidate: candidate.live).tolist()
        used = [name for (name, _), is_live in zip(self.candidates, live, strict=True) if is_live]
        joints = [self._model.joints[row] for row in self._order]
        return findings(joints, used, wiring.ripples.tolist(), wiring.up.tolist())

    def await_survey(self, samples: int) -> None:
        self.network.own[0].layout.survey_length = samples

    def _outputs(self, limits: Sequence[Limits]) -> Rows[Output]:
        outputs, order = rows_of(Output, len(limits)), self._order
        largest = np.array([max(-limit.low, limit.high) for limit in limits])
        carries_load = PLANTS[self._model.interface].carries_load
        calibration = {name: row[order] for name, row in self._model.calibration.items()} or {
            "precision": np.array(_ASSUMED_PRECISION),
            "trusted": np.array(1.0),
            "peak": np.where(np.isfinite(largest) & carries_load, largest, 0.0),
        }
        for name, values in calibration.items():
            column(outputs, CALIBRATION[name])[:] = values
        first = dict.fromkeys(_RESERVED, -1)
        for term, weights in self._terms:
            fits = term.size == _RESERVED.get(term.name, 0) * len(order)
            if isinstance(term.basis, Reserved) and fits:
                first[term.name] = weights.start
        for output, row, limit in zip(outputs, order, limits, strict=True):
            place = output.place
            place.output, place.nominal, place.tilt = row, -1, -1
            place.continuous, place.unit = limit.continuous, limit.unit
            place.timing, place.bends, place.dead_band = (
                first[name] + each * row * (first[name] >= 0) for name, each in _RESERVED.items()
            )
            output.fit.unit *= place.timing >= 0
        return outputs

    def _wiring(self, own: Own, outputs: Rows[Output], signals: int) -> Wiring:
        model, layout, memory = self._model, own.layout, self._model.learner.memory
        lags, lagged, room = np.zeros(0), 0, len(memory.weights) + 2
        carriers, tools = rows_of(Carrier, 0), rows_of(Tool, 0)
        layout.first_derived = len(self._given) if (self._sources >= len(self._given)).any() else -1
        layout.learned_load = True
        for term, weights in self._terms:
            if isinstance(term.basis, RateOf):
                layout.first_rate, layout.end_rate, room = weights.start, weights.stop, 2 * room
            elif isinstance(term.basis, Lagged):
                if len(lags):
                    raise ValueError("a model can have only one Lagged term")
                layout.first_lagged, lags = weights.start, np.array(term.basis.lags)
                lagged = term.basis.basis.size
            elif isinstance(term.basis, RigidBody) and layout.first_derived >= 0:
                layout.first_body = weights.start
                layout.learned_load = PLANTS[model.interface].carries_load
                carriers, tools = self._attach(term.basis, weights, outputs)
        serves = (memory.prior.T > 0) | (memory.weights != 0)
        first = serves.argmax(axis=1)
        end = np.where(serves.any(axis=1), serves.shape[1] - serves[:, ::-1].argmax(axis=1), first)
        known = np.zeros((len(tools), KNOWN_LOADS, 2))
        known[:, 0] = np.column_stack(
            [column(tools, lambda tool: tool.mass), np.full(len(tools), 3)]
        )
        ripples = np.array(model.ripples or np.zeros((len(outputs), RIPPLES)))[self._order]
        return Wiring(
            self._table.table,
            self._sources,
            np.column_stack([first, end]).astype(np.uint8),
            lags,
            carriers,
            tools,
            known,
            ripples,
            np.array(model.up),
            np.zeros((TRAILS, signals)),
            np.zeros((TRAILS, 1 + len(lags), lagged)),
            np.zeros(len(model.inputs)),
            np.zeros((ROWS, room), np.int64),
            np.zeros((ROWS, room)),
            np.zeros((TRAILS, len(outputs))),
            np.zeros(len(carriers)),
        )

    def _attach(
        self, body: RigidBody, weights: slice, outputs: Rows[Output]
    ) -> tuple[Rows[Carrier], Rows[Tool]]:
        """Find each joint's nominal torques, and the functions of each branch's last link."""
        for number, link in enumerate(body.links):
            place = outputs[self._sources[link["inputs"][0]]].place
            place.nominal = weights.start + 2 * number
            place.tilt = -1 if body.up is None else weights.stop + 2 * (number - len(body.links))
        tips = np.flatnonzero(body.tips).tolist()
        # A last link has its mass twice, and the first is followed by all ten parameters.
        starts = np.flatnonzero(np.isin(body.link, tips) & (body.parameter == 0))[::2].tolist()
        carriers, tools = rows_of(Carrier, len(starts)), rows_of(Tool, len(tips))
        for carrier, at in zip(carriers, starts, strict=True):
            carrier.joint, carrier.tool = self._sources[body.joint[at]], tips.index(body.link[at])
            carrier.at = at
        whole = sum(link["parameters"][0] for link in body.links) or 1.0
        masses = self._model.payloads or [0.0] * len(tips)
        for tool, tip, mass in zip(tools, tips, masses, strict=True):
            parameters = body.links[tip]["parameters"]
            tool.x, tool.y, tool.z = parameters[1:4] / (parameters[0] or 1.0)
            tool.mass, tool.limit = mass, _HEAVIEST * whole
        return carriers, tools

    def _training(self, outputs: Rows[Output]) -> Training:
        learner, count = self._model.learner, len(outputs)
        memory, optional = learner.memory, [pair for pair in self._terms if is_candidate(pair[0])]
        always = np.ones(len(memory.weights), bool)
        for term, weights in self._terms:  # the loop adds the timing itself
            always[weights] &= not (is_candidate(term) or term.name in (TIMING, BENDS))
        functions: list[np.ndarray] = []
        spans: list[tuple[int, int, bool]] = []
        total = 0
        for output in outputs:
            place, row = output.place, output.place.output
            used = (memory.prior[row] > 0) | (memory.weights[:, row] != 0)
            functions.append(np.flatnonzero(used & always))
            place.first, total = total, total + len(functions[-1])
            place.end, place.first_candidate = total, len(spans)
            for term, weights in optional:
                if used[weights.start]:
                    functions.append(np.arange(weights.start, weights.stop))
                    spans.append(
                        (total, total + term.size, bool(memory.weights[weights, row].any()))
                    )
                    self.candidates.append((term.name, weights.start))
                    total += term.size
            place.end_candidate = len(spans)
        candidates, listed = rows_of(Candidate, len(spans)), np.concatenate(functions)
        for candidate, span in zip(candidates, spans, strict=True):
            candidate.first, candidate.end, candidate.live = span
        extras = len(self._given) - 3 * count
        return Training(
            np.zeros((3, len(memory.weights))),
            np.zeros((3, SUMS * count + extras + 1)),
            listed,
            np.zeros(total),
            np.zeros(total),
            np.array([np.zeros(total), np.atleast_2d(learner.prior).max(axis=0)[listed]]),
            candidates,
            np.zeros((count, 3, BINS), complex),
            np.zeros((count, count)),
            np.zeros(count),
            np.tile(_ROUGH_DOUBT * np.eye(ROUGH + 2, ROUGH), (count, 1, 1)),
            np.zeros((2, 2 * count)),
            np.zeros(count + extras),
            np.zeros((2, len(self._given))),
        )
