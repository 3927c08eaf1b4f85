"""Looking inside a saved model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from amn_control.control.model import Model
from amn_control.control.plants import PLANTS
from amn_control.experiments.report.evidence import Evidence
from amn_control.experiments.report.figures import facts
from amn_control.experiments.report.pages import write_report
from amn_control.experiments.report.view import ModelView
from amn_control.learning.fuzzy.rule_file import save_rules
from amn_control.learning.fuzzy.rules import FuzzyRule, rules_of
from amn_control.learning.fuzzy.summary import summary_rules
from amn_control.learning.learner import Learner
from amn_control.learning.model_file import read_model

if TYPE_CHECKING:  # a model alone can be inspected without the library that reads bags
    from amn_control.experiments.logs.log import Log

_MOST_RULES_PER_OUTPUT = 400  # on the page


class Inspection:
    """A controller's model, or a bare `Learner`, whose inputs are then x0, x1 and so on."""

    def __init__(self, path: Path, min_support: float = 1.0) -> None:
        self._path, self._min_support = path, min_support
        self._evidence: Evidence | None = None
        self._model = Model.load(path) if "control" in read_model(path)[0] else None
        if self._model:
            self._view = ModelView.of(self._model)
        else:
            learner = Learner.load(path)
            inputs = [f"x{column}" for column in range(learner.basis.inputs)]
            self._view = ModelView(learner, inputs, [f"y{k}" for k in range(learner.outputs)])

    def joints_read(self) -> list[str]:
        from amn_control.experiments.fit.predict import joints_read_by

        return joints_read_by(self._named_model())

    def unguessable_interface(self) -> str | None:
        """The model's interface, if a log's reader has to be told it."""
        interface = self._named_model().interface
        return None if PLANTS[interface].jointed else interface

    def compare_with(self, log: "Log") -> None:
        from amn_control.experiments.excerpts import Excerpts

        model = self._named_model()
        if model.target == "command" and log.interface not in (None, model.interface):
            raise ValueError(
                f"the model gives {model.interface} commands, but {log.path} seems to hold "
                f"{log.interface} commands; if that is wrong, give --interface"
            )
        excerpts = Excerpts(log)
        for rows in log.chunks(derive=False, progress="Reading"):
            excerpts.add(rows)
        self._evidence = excerpts.evidence(model)
        self._view = ModelView.of(model, self._evidence.inputs)

    def save_rules(self, path: Path) -> None:
        save_rules(path, self._weight_rules(self._view.outputs))

    def write_report(self, path: Path) -> dict[str, Any]:
        """Write the page, and return what it says as plain values."""
        view = self._view
        outputs = [f"{name}/{view.quantity}" if self._model else name for name in view.outputs]
        rules = summary_rules(view.learner, view.inputs, outputs, view.followed)
        weights = self._weight_rules(outputs)
        tables = {}
        for name, output in zip(view.outputs, outputs, strict=True):
            tables[f"{name}: summary"] = [_summary_row(r) for r in rules if r.output == output]
            own = [rule for rule in weights if rule.output == output]
            # Rules with one condition are the readable ones.
            first = sorted(own, key=lambda rule: len(rule.conditions))[:_MOST_RULES_PER_OUTPUT]
            tables[f"{name}: {len(first)} of {len(own)} weights"] = list(map(_weight_row, first))
        summary, errors = facts(view, self._model), self._errors()
        found = write_report(
            path,
            f"amn inspect: {self._path.name}",
            view,
            self._evidence,
            facts=summary,
            tables={"Errors on the log": errors} if errors else {},
            rules={title: rows for title, rows in tables.items() if rows},
        )
        found["rules"] = list(map(_summary_row, rules))
        found["weight_rules"] = list(map(_weight_row, weights))
        return {"model": summary, "errors": errors, **found}

    def _weight_rules(self, outputs: list[str]) -> list[FuzzyRule]:
        view = self._view
        rules = rules_of(view.learner, view.inputs, outputs, self._min_support)
        return [rule for rule in rules if rule.network not in view.dormant]

    def _errors(self) -> list[dict[str, Any]]:
        if not (evidence := self._evidence):
            return []
        figures = np.transpose([evidence.noise, evidence.nmse]).tolist()
        pairs = zip(self._view.outputs, figures, strict=True)
        return [{"joint": joint, "rms": rms, "nmse": nmse} for joint, (rms, nmse) in pairs]

    def _named_model(self) -> Model:
        if self._model is None:
            raise ValueError(f"{self._path} names no joints, so it cannot be compared with a log")
        return self._model


def _summary_row(rule: FuzzyRule) -> dict[str, Any]:
    peaks = [float(v.centres[v.sets.index(str(rule.conditions[n]))]) for n, v in rule.sets.items()]
    return {"rule": str(rule), "set_peaks_at": peaks[0] if peaks else None}


def _weight_row(rule: FuzzyRule) -> dict[str, str]:
    return {"sub_network": rule.network, "rule": str(rule)}
