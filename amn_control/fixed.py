"""Objects whose attributes cannot be replaced once they are built."""

from abc import ABCMeta
from typing import Any


class _SealedAfterInit(ABCMeta):  # not `type`, so that a subclass can also be an ABC
    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        built = super().__call__(*arguments, **options)
        object.__setattr__(built, "_sealed", True)
        return built


class Fixed(metaclass=_SealedAfterInit):
    """Kernels check no bounds, so they rely on the sizes that a constructor has checked."""

    _sealed = False

    def _is_fixed(self, name: str) -> bool:
        return hasattr(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._refuse_if_fixed(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._refuse_if_fixed(name)
        super().__delattr__(name)

    def _refuse_if_fixed(self, name: str) -> None:
        if self._sealed and self._is_fixed(name):
            raise AttributeError(
                f"{name} is fixed: make a new {type(self).__name__}, and carry the weights over "
                "with `Learner.start_from`"
            )
