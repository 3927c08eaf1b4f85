import json
import re
from functools import cache
from html.parser import HTMLParser

import numpy as np
import pytest
from log_files import JOINTS, motion, write_log
from numpy.testing import assert_allclose

from amn_control import BSpline, Controller, Learner, Nlms, Rls, Sum, Term
from amn_control.cli.main import main
from amn_control.experiments.report.view import ModelView

DATA = motion(40)
HEADINGS = {"Advice and notes", "Workspace coverage", "Sub-networks", "Conditioning", "Structure"}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


@cache
def trained(**parameters):
    settings = {"joints": JOINTS, "update_rate": 100, "mode": "passive"}
    controller = Controller.from_parameters(settings | parameters)
    controller.observe_many(DATA.time, DATA.position, DATA.velocity, DATA.command)
    return controller.snapshot()


def inspect(tmp_path, capsys, model, *options):
    model.save(tmp_path / "m.npz")
    report = tmp_path / "m.html"
    arguments = ["inspect", str(tmp_path / "m.npz"), "--report", str(report), *options]
    assert main(arguments) == 0
    assert str(report) in capsys.readouterr().out
    assert main([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out), Page(report)


def test_the_velocity_curve_is_the_plants_friction():
    view = ModelView.of(trained())
    for joint, name in enumerate(JOINTS):
        curve = view.response(view.inputs.index(f"{name}/velocity"), joint)
        low, high = np.percentile(DATA.velocity[:, joint], [2, 98])
        assert 1.8 * low < curve.x[0] < low < high < curve.x[-1] < 1.8 * high
        inside = (curve.x > low) & (curve.x < high) & (np.abs(curve.x) > 0.2)
        difference = (curve.y - 2 * np.tanh(curve.x / 0.05) - curve.x)[inside]
        assert np.ptp(difference) < 0.5


def test_the_band_is_the_posterior_deviation_of_the_shape():
    knots = np.linspace(0, 1, 6)
    terms = [Term(BSpline([knots], order), name="same") for order in (2, 3)]
    learner = Learner(Sum([BSpline([knots], inputs=[1]), *terms]), Rls(10.0))
    inputs = np.random.default_rng(0).uniform(size=(200, 2))
    learner.learn_many(inputs, np.sin(3 * inputs[:, 0]))
    view = ModelView(learner, ["a", "b"], ["y"], inputs)
    assert [sub.name for sub in view.subnetworks] == ["f(b)", "same: f(a)"]
    curve = view.curve(view.subnetworks[1], 0)
    design = learner.basis.design(inputs).toarray()
    covariance = np.linalg.inv(design.T @ design + np.eye(design.shape[1]) / 10)
    shape = learner.basis.design(np.column_stack([curve.x, 0 * curve.x])).toarray()
    shape -= shape.mean(axis=0)
    assert_allclose(curve.deviation**2, np.diag(shape @ covariance @ shape.T), rtol=1e-6)


@pytest.mark.parametrize(
    ("basis", "rule"), [("bspline", "rls"), ("neuro_fuzzy", "ud"), ("cmac", "nlms"), ("rbf", "lms")]
)
def test_inspect_shows_every_kind_of_model(tmp_path, capsys, basis, rule):
    model = trained(**{"model.basis": basis, "learning.rule": rule})
    found, page = inspect(tmp_path, capsys, model)
    assert found["model"]["rule"] == rule
    assert HEADINGS | {"Against velocity: friction"} <= set(page.texts)
    assert len(found["coverage"]) >= 6
    assert bool(found["rules"]) == bool(found["weight_rules"]) == (basis not in ("cmac", "rbf"))
    places = [value for name, value in page.attributes if name in ("d", "x", "y", "points")]
    assert not re.search("nan|inf|–", " ".join(places))


def test_saved_rules_start_a_controller(tmp_path, capsys):
    inspect(tmp_path, capsys, trained(), "--save-rules", str(tmp_path / "rules.yaml"))
    started = trained(**{"model.rules": str(tmp_path / "rules.yaml"), "learning.enabled": False})
    assert np.count_nonzero(started.learner.weights) > 50


def test_an_untrained_model_and_a_bare_learner(tmp_path, capsys):
    found, _ = inspect(tmp_path, capsys, trained(**{"learning.enabled": False}))
    assert not found["coverage"]
    assert "0% of the basis functions" in found["advice"][0]
    learner = Learner(BSpline([np.linspace(0, 1, 5)] * 2), Nlms())
    learner.learn_many(np.random.default_rng(0).uniform(size=(99, 2)), np.ones(99))
    found, page = inspect(tmp_path, capsys, learner)
    assert found["weight_rules"][0]["rule"].startswith("IF x0 is")
    assert "f(x0, x1)" in page.texts


def test_names_stay_text_and_nothing_is_fetched(tmp_path):
    joints = ["<script>alert(1)</script>", '"><img src=x>', "a&b"]
    log = write_log(tmp_path / "<b>.csv", DATA, joints=joints)
    assert main(["replay", str(log), "--report", str(tmp_path / "r.html")]) == 0
    page = Page(tmp_path / "r.html")
    assert not {"script", "img", "b"} & set(page.tags)
    assert {*joints, "Learning curves", "Predicted against measured"} | HEADINGS <= set(page.texts)
    assert [value for name, value in page.attributes if name in ("src", "href")] == ["data:,"]
