"""Global functions: Takagi-Sugeno consequents with no antecedent."""

from collections.abc import Sequence
from typing import Any, NamedTuple, override

from amn_control.bases.activation import PRODUCTS
from amn_control.bases.basis import Basis
from amn_control.bases.kernels.products import FACTOR_KINDS
from amn_control.bases.table import Part
from amn_control.checks import finite, one_of, positive, whole


class Factor(NamedTuple):
    """kind((x[input] - centre) / scale), where kind is value, sin, cos, versine, tanh or abs.

    Two more are quicker than tanh and a Gaussian, and much like them: step is z / sqrt(1 + z^2),
    and bell is 1 / (1 + z^2 / 2)^2.
    """

    input: int
    kind: str = "value"
    centre: float = 0.0
    scale: float = 1.0


class Products(Basis):
    """Each function is a product of factors: `Factor`s, tuples like them, or input numbers.

    Products([[], [0], [0, (1, "sin")]]) is 1, x0 and x0 sin(x1).
    Functions that begin with the same factors share the work.
    """

    def __init__(self, functions: Sequence[Sequence[Any]]) -> None:
        try:
            listed = [
                [Factor(*item) if isinstance(item, Sequence) else Factor(item) for item in factors]
                for factors in functions
            ]
            checked = {given: _checked(given) for given in {f for row in listed for f in row}}
        except TypeError as error:
            raise ValueError(
                "each function must be a list of factors (input, kind, centre, scale)"
            ) from error
        self.functions = tuple(tuple(checked[given] for given in row) for row in listed)
        size = whole("the number of functions", len(self.functions), 1)
        super().__init__(size, size, sorted({factor.input for factor in checked.values()}))

    @override
    def parts(self) -> list[Part]:
        factors = list(dict.fromkeys(factor for row in self.functions for factor in row))
        nodes: dict[tuple[Factor, ...], int] = {(): 0}
        nodes |= {(factor,): 1 + k for k, factor in enumerate(factors)}
        partials: list[int] = []

        def split(product: tuple[Factor, ...]) -> tuple[int, int]:
            head = product[:-1]
            if head not in nodes:
                partials.extend(split(head))
                nodes[head] = len(nodes)
            return nodes[head], nodes[product[-1:]]

        finals = [node for product in self.functions for node in split(product)]
        ints = [len(factors), len(partials) // 2, self.size]
        ints += [number for f in factors for number in (f.input, FACTOR_KINDS.index(f.kind))]
        floats = [(factor.centre, factor.scale) for factor in factors]
        return [Part(PRODUCTS, self.size, ints + partials + finals, floats, len(nodes))]


def _checked(factor: Factor) -> Factor:
    return Factor(
        whole("a factor's input", factor.input, 0),
        one_of("a factor's kind", factor.kind, FACTOR_KINDS),
        float(finite("a factor's centre", factor.centre)),
        positive("a factor's scale", factor.scale),
    )
