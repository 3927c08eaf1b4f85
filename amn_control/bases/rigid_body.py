"""A robot's rigid-body dynamics as basis functions."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, override

import numpy as np

from amn_control.bases.activation import RIGID_BODY
from amn_control.bases.basis import Basis
from amn_control.bases.kernels.rigid_body import PARAMETERS, SCRATCH, WEIGHT_PARAMETERS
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

    With a `reach`, only that many joints nearest to a link have its parameters, unless it is the
    last. `up` is the first of three inputs that give the unit vector against gravity, by default
    z. Each joint then ends with two NOMINAL functions more: its weight under sideways gravity.
    """

    def __init__(
        self, links: Sequence[Mapping[str, Any]], reach: int | None = None, up: int | None = None
    ) -> None:
        self.reach = None if reach is None else whole("reach", reach, 1)
        self.up = None if up is None else whole("up", up, 0)
        self.links = [_checked(link, place) for place, link in enumerate(links)]
        parents = [link["parent"] for link in self.links]
        self.tips = [place not in parents for place in range(len(parents))]
        rows = [(place, NOMINAL, NOMINAL) for place in range(len(parents)) for _ in range(2)]
        for place, tip in enumerate(self.tips):
            parameters = [*range(PARAMETERS), *range(WEIGHT_PARAMETERS * tip)]
            carrier, left = place, len(parents) if tip or not self.reach else self.reach
            while carrier >= 0 and left:
                rows += [(carrier, place, parameter) for parameter in parameters]
                carrier, left = parents[carrier], left - 1
        rows += rows[: 2 * len(parents) * (up is not None)]
        size = whole("the number of functions", len(rows), 1)
        carriers, self.link, self.parameter = np.array(rows).T
        self.joint = np.array([link["inputs"][0] for link in self.links])[carriers]
        columns = [column for link in self.links for column in link["inputs"]]
        columns += [] if self.up is None else range(self.up, self.up + 3)
        super().__init__(size, size, sorted(columns))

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
        ints, floats = [count, self.reach or count, -1 if self.up is None else self.up], []
        for link, tip in zip(self.links, self.tips, strict=True):
            ints += [link["parent"], *link["inputs"], int(link["prismatic"]), int(tip)]
            floats += [*link["axis"], *link["origin"], *link["rotation"].T.flat]
            floats += [*link["parameters"]]
        return [Part(RIGID_BODY, self.size, ints, floats, count * SCRATCH)]


def _checked(link: Mapping[str, Any], place: int) -> dict[str, Any]:
    shapes = {"axis": (3,), "origin": (3,), "rotation": (3, 3), "parameters": (PARAMETERS,)}
    return {
        "parent": whole("a link's parent", link["parent"], -1, place - 1),
        "inputs": [whole("inputs", k, 0) for k in finite("inputs", link["inputs"], 3).tolist()],
        "prismatic": bool(link["prismatic"]),
    } | {name: finite(name, link[name], *shape).copy() for name, shape in shapes.items()}
