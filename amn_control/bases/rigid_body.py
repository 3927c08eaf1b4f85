"""A robot's rigid-body dynamics as basis functions."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, override

import numpy as np

from amn_control.bases.activation import RIGID_BODY
from amn_control.bases.basis import Basis
from amn_control.bases.kernels.rigid_body import MOTION, PARAMETERS, PER_JOINT, WEIGHT_PARAMETERS
from amn_control.bases.table import Part
from amn_control.checks import finite, whole

NOMINAL = -1


class RigidBody(Basis):
    """The torque that each inertial parameter of each link adds at each joint that carries it.

    Each joint also has the URDF's own gravity torque and dynamic torque as two functions. The
    last link of a branch has its weight again without its inertia, for arms that compensate
    gravity themselves.

    Function k belongs to the joint whose position is input `joint[k]`, and to the link `link[k]`
    and its parameter `parameter[k]` (Pinocchio's order), which are NOMINAL for the first two.
    """

    def __init__(self, links: Sequence[Mapping[str, Any]]) -> None:
        self.links = [_checked(link, place) for place, link in enumerate(links)]
        parents = [link["parent"] for link in self.links]
        self.tips = [place not in parents for place in range(len(parents))]
        rows = [(place, NOMINAL, NOMINAL) for place in range(len(parents)) for _ in range(2)]
        for place, tip in enumerate(self.tips):
            parameters = [*range(PARAMETERS), *range(WEIGHT_PARAMETERS * tip)]
            carrier = place
            while carrier >= 0:
                rows += [(carrier, place, parameter) for parameter in parameters]
                carrier = parents[carrier]
        size = whole("the number of functions", len(rows), 1)
        carriers, self.link, self.parameter = np.array(rows).T
        self.joint = np.array([link["inputs"][0] for link in self.links])[carriers]
        super().__init__(size, size, sorted(c for link in self.links for c in link["inputs"]))

    @classmethod
    def from_pinocchio(cls, model: Any, joints: Sequence[str]) -> Self:
        """The inputs are all positions of `joints`, then velocities, then accelerations."""
        import pinocchio

        data = model.createData()
        pinocchio.computeJointJacobians(model, data, pinocchio.neutral(model))
        links = []
        for index in range(1, model.njoints):
            jacobian = pinocchio.getJointJacobian(model, data, index, pinocchio.LOCAL)
            slide, turn = jacobian.reshape(2, 3, -1)[:, :, model.joints[index].idx_v]
            column = list(joints).index(model.names[index])
            links.append(
                {
                    "parent": model.parents[index] - 1,
                    "inputs": [column + order * len(joints) for order in range(3)],
                    "prismatic": bool(slide.any()),
                    "axis": slide + turn,
                    "origin": model.jointPlacements[index].translation,
                    "rotation": model.jointPlacements[index].rotation,
                    "parameters": model.inertias[index].toDynamicParameters(),
                }
            )
        return cls(links)

    @override
    def parts(self) -> list[Part]:
        count = len(self.links)
        ints, floats = [count], []
        for link, tip in zip(self.links, self.tips, strict=True):
            ints += [link["parent"], *link["inputs"], int(link["prismatic"]), int(tip)]
            floats += [*link["axis"], *link["origin"], *link["rotation"].T.flat]
            floats += [*link["parameters"]]
        return [Part(RIGID_BODY, self.size, ints, floats, count * (MOTION + PER_JOINT * count))]


def _checked(link: Mapping[str, Any], place: int) -> dict[str, Any]:
    shapes = {"axis": (3,), "origin": (3,), "rotation": (3, 3), "parameters": (PARAMETERS,)}
    return {
        "parent": whole("a link's parent", link["parent"], -1, place - 1),
        "inputs": [whole("inputs", k, 0) for k in finite("inputs", link["inputs"], 3).tolist()],
        "prismatic": bool(link["prismatic"]),
    } | {name: finite(name, link[name], *shape).copy() for name, shape in shapes.items()}
