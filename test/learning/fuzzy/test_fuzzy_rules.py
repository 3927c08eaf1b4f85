import numpy as np
import pytest

from amn_control import (
    BSpline,
    Cmac,
    Constant,
    FuzzyVariable,
    Learner,
    NeuroFuzzy,
    Nlms,
    Rls,
    Sum,
    Term,
    apply_rules,
    load_rules,
    rules_of,
    save_rules,
    summary_rules,
)

INPUTS = ["elbow/position", "elbow/velocity", "elbow/acceleration"]
OUTPUTS = ["elbow", "wrist"]
VELOCITIES = [-1, -0.1, 0, 0.1, 1]


def arm():
    gravity = BSpline([[-1, 0, 1]], order=3)
    friction = Term(BSpline([VELOCITIES], inputs=[1]), name="friction")
    basis = Sum([Constant(), gravity, friction, Term(gravity, times=2), BSpline([[-1, 1]] * 2)])
    prior = np.ones((2, basis.size))
    prior[1, basis.slices[2]] = 0
    return Learner(basis, Rls(), outputs=2, prior=prior)


@pytest.fixture
def rules_from(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "rules.yaml").write_bytes(text.encode(encoding))
        return load_rules(tmp_path / "rules.yaml")

    return read


def test_learned_rules_read_as_sentences_with_their_support():
    learner = Learner(BSpline([VELOCITIES]), Rls(1e9))
    learner.learn_many([0.1] * 12 + [-1], [6.1] * 12 + [-8])
    assert list(map(str, rules_of(learner, ["elbow/velocity"], ["effort"]))) == [
        "IF elbow velocity is large negative THEN effort is -8 (support 1)",
        "IF elbow velocity is small positive THEN effort is 6.1 (support 12)",
    ]
    assert len(rules_of(learner, min_support=2)) == 1


@pytest.mark.parametrize(
    "outputs",
    [OUTPUTS, [FuzzyVariable.triangular(n, {"no": -9, "y": 0, "on": 9}) for n in OUTPUTS]],
)
def test_a_sum_goes_to_a_file_and_back_without_loss(tmp_path, outputs):
    rng, learned, copy = np.random.default_rng(0), arm(), arm()
    learned.learn_many(rng.uniform(-1, 1, (200, 3)), rng.normal(size=(200, 2)))
    rules = rules_of(learned, INPUTS, outputs)
    assert {rule.output for rule in rules if rule.network == "friction"} == {"elbow"}
    save_rules(tmp_path / "rules.yaml", rules)
    apply_rules(copy, load_rules(tmp_path / "rules.yaml"), INPUTS, outputs)
    assert copy.weights == pytest.approx(learned.weights, abs=1e-13)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_prior_rules_give_the_stated_outputs(rules_from, encoding):
    text = """
    Output_Sets: {Strong: -8, weak: -4}
    RULES:
      - IF: {Elbow Velocity: Positive}
        Then: {ELBOW: 6e0}
      - {if: {elbow/velocity: [small_negative, large negative]}, then: {elbow: strong}}
      - {if: {elbow/velocity: small negative}, then: {elbow: weak}, confidence: 3}

      - {if: {}, times: elbow/acceleration, then: {elbow: 2, wrist: 0.5}}
    """
    learner = arm()
    apply_rules(learner, rules_from(text.replace("\n", "\r\n"), encoding), INPUTS, OUTPUTS)
    X = [[0.3, 0.5, 0], [0.3, -1, 0], [0.3, -0.1, 0], [0.7, 0, 2]]
    assert learner.predict(X) == pytest.approx(np.array([[6, 0], [-8, 0], [-5, 0], [4, 1]]))


def test_words_that_yaml_takes_for_booleans_stay_names(rules_from):
    switch = FuzzyVariable.triangular("on", {"no": 0, "yes": 1, "null": 2})
    learner = Learner(NeuroFuzzy([switch]), Nlms())
    apply_rules(
        learner, rules_from("- {if: {on: No}, then: {y: 3}}\n- {if: {ON: null}, then: {y: 5}}")
    )
    assert learner.weights.tolist() == [3, 0, 5]


def test_learning_corrects_a_prior_only_where_there_is_data(rules_from):
    learner = Learner(BSpline([VELOCITIES]), Nlms())
    apply_rules(learner, rules_from("- {if: {x0: [negative, positive]}, then: {y: 5}}"))
    learner.learn_many(np.ones(50), np.full(50, 6.0))
    assert learner.predict([-1, 1]) == pytest.approx([5, 6])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{if: {elbow/velocity: fast}, then: {elbow: 1}}", "set 'fast'.*small positive"),
        ("{if: {knee: zero}, then: {elbow: 1}}", "no input 'knee'.*elbow/position"),
        ("{if: {}, then: {knee: 1}}", "no output 'knee'.*elbow, wrist"),
        ("{if: {elbow/acceleration: zero}, then: {wrist: 1}}", "no sub-network of wrist"),
        ("{if: {}, then: {elbow: strong}}", "'strong' is not a number"),
        ("{if: {}, then: {elbow: nan}}", "'nan' is not a number"),
        ("{if: {}, then: {elbow: 6,1}}", "not a comma"),
        ("{if: {}, then: {elbow: 1, elbow: 2}}", "given twice"),
        ("{if: {}, IF: {}, then: {elbow: 1}}", "given twice"),
        ("{if: {elbow/velocity: zero, Elbow velocity: zero}, then: {elbow: 1}}", "tested twice"),
        ("{if: {elbow/velocity: []}, then: {elbow: 1}}", "expected one name"),
        ("{if: {}, then: {elbow: 1}, confidence: -1}", "confidence must be"),
        ("{if: {}, then: {elbow: 1}, network: drag}", "no network 'drag'.*friction"),
        ("{when: {}, then: {elbow: 1}}", "no key 'when'.*if, then"),
        ("{then: {elbow: 1}}", "needs `if` and `then`"),
        ("IF it moves THEN push", "pairs"),
    ],
)
def test_a_bad_rule_is_named_by_line_and_changes_nothing(rules_from, entry, message):
    learner, text = arm(), f"- {{if: {{}}, then: {{elbow: 1}}}}\n- {entry}"
    with pytest.raises(ValueError, match=f"rules.yaml, line 2: .*{message}"):
        apply_rules(learner, rules_from(text), INPUTS, OUTPUTS)
    assert not learner.weights.any()


@pytest.mark.parametrize("text", ["", "rules: 3", "- {if: [", "\0"])
def test_a_file_without_rules_is_refused_by_name(rules_from, text):
    with pytest.raises(ValueError, match=r"rules\.yaml"):
        rules_from(text)


OWN_SETS = """
input_sets:
  Elbow Velocity: {backward: -0.5, still: 0, slow: 0.1, fast: 0.9}
rules:
  - {if: {elbow/velocity: negative}, then: {elbow: -5}}
  - {if: {elbow/velocity: slow}, then: {elbow: 4}}
  - {if: {elbow/velocity: fast}, then: {elbow: 6}}
"""


def nested():
    levels = [BSpline([np.linspace(-top, top, 17)], 3, [1]) for top in (0.2, 2)]
    return Sum([*levels, BSpline([np.linspace(-3, 3, 13)], 3)], inputs=3)


@pytest.mark.parametrize(
    "basis", [nested(), Sum([Cmac([(-2, 2)], 256, 4, "linear", inputs=[1])], inputs=3)]
)
def test_rules_on_sets_of_their_own_are_fitted_to_any_network(rules_from, basis):
    learner = Learner(basis, Rls())
    apply_rules(learner, rules_from(OWN_SETS), INPUTS, ["elbow"])
    X = np.outer([-0.5, 0, 0.05, 0.5, 0.9], [0, 1, 0])
    assert learner.predict(X) == pytest.approx([-5, 0, 2, 5, 6], abs=0.3)


def test_rules_that_a_network_cannot_follow_are_refused(rules_from):
    rules = rules_from(OWN_SETS)
    for columns, message in (([1], "too coarse"), ([2], "no sub-network on")):
        learner = Learner(Sum([BSpline([[-9, 9]], inputs=columns)], inputs=3), Rls())
        with pytest.raises(ValueError, match=f"line 5: .*{message}"):
            apply_rules(learner, rules, INPUTS, ["elbow"])


def test_rules_on_other_inputs_add_even_within_one_lattice(rules_from):
    learner = Learner(BSpline([[-1, 1]]), Nlms())
    text = "- {if: {}, then: {y: 3}}\n- {if: {x0: positive}, then: {y: 6}}"
    apply_rules(learner, rules_from(text))
    assert learner.weights.tolist() == [3, 9]


def test_a_summary_reads_overlapping_sub_networks_as_one():
    rng = np.random.default_rng(0)
    X = rng.uniform([1, -1, 0], [2, 1, 0], (2000, 3))
    learner, copy = Learner(nested(), Rls()), Learner(nested(), Rls())
    learner.learn_many(X, 10 * X[:, 0] + 6.1 * np.tanh(X[:, 1] / 0.05))
    rules = summary_rules(learner, INPUTS, ["effort"])
    said = {" ".join(rule.conditions.values()): rule for rule in rules}
    assert said[""].value == pytest.approx(15, abs=0.2)
    assert said["high"].value > 3 > -3 > said["low"].value
    sentence = "IF elbow velocity is medium positive THEN effort is 6.1"
    assert str(said["medium positive"]).startswith(sentence)
    assert said["large negative"].value == pytest.approx(-6.1, abs=0.1)
    assert sum(rule.support for rule in rules) == pytest.approx(3 * 2000)
    assert summary_rules(copy) == []
    apply_rules(copy, rules, INPUTS, ["effort"])
    assert copy.predict_one([1.5, 0.5, 0]) == pytest.approx(21.1, abs=0.3)
