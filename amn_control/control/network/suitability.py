"""Whether a saved model suits a controller."""

import numpy as np

from amn_control.bases.rigid_body import RigidBody
from amn_control.control.model import Model
from amn_control.control.network.parts import terms_of
from amn_control.control.network.signals import derived_names, input_names
from amn_control.control.settings.schema import Settings
from amn_control.learning.model_file import ModelError

_OTHER_ROBOT = 1.5  # times the mass or the length: more than a tool or a calibration changes


def check_suits(model: Model, settings: Settings, name: str, body: RigidBody | None = None) -> None:
    joints, interface = settings["joints"], settings["command_interface"]
    known = input_names(joints, settings["model.extra_inputs"]) + derived_names(joints)
    missing = set(model.inputs) - set(known)
    if model.target != "command":
        problem = "it models measured effort or current, not commands"
    elif sorted(model.joints) != sorted(joints):
        problem = f"it is for the joints {', '.join(model.joints)}, not {', '.join(joints)}"
    elif model.interface != interface:
        problem = f"it is for the {model.interface} interface, not {interface}"
    elif missing:
        problem = f"it needs the inputs {', '.join(sorted(missing))}, which this controller lacks"
    elif not (problem := _other_robot(model, body)):
        return
    raise ModelError(f"{name}: {problem}")


def _other_robot(model: Model, body: RigidBody | None) -> str:
    bodies = [term.basis for term, _ in terms_of(model.learner.basis)]
    own = next((basis for basis in bodies if isinstance(basis, RigidBody)), None)
    if own is None or body is None or not model.described:
        return ""
    (own_mass, own_length), (mass, length) = _size(own), _size(body)
    if all(
        a <= _OTHER_ROBOT * b
        for pair in ((own_mass, mass), (own_length, length))
        for a, b in (pair, pair[::-1])
    ):
        return ""
    return (
        f"it is for a robot of {own_mass:.3g} kg and {own_length:.3g} m, and robot_description "
        f"has {mass:.3g} kg and {length:.3g} m"
    )


def _size(body: RigidBody) -> tuple[float, float]:
    mass = sum(link["parameters"][0] for link in body.links)
    return mass, sum(float(np.linalg.norm(link["origin"])) for link in body.links[1:])
