"""From an estimator's `kernel`, `gamma`, `degree` and `coef0` to one `Kernel`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar

import attrs

from multitwin import registry
from multitwin.contracts import Floats, Kernel, Matrix
from multitwin.contracts.given import given
from multitwin.contracts.part import set_parameters
from multitwin.errors import PluginError

SHARED_DEFAULTS = {"gamma": "scale", "degree": 3, "coef0": 0.0}
"""The estimators' parameters that go to any kernel with a field of the same name."""
_TYPES = {"gamma": float, "degree": int, "coef0": float}


@attrs.frozen(eq=False)
class _Function(Kernel):
    handles_sparse: ClassVar[bool] = True

    function: Callable[[Matrix, Matrix], Floats]

    def matrix(self, left: Matrix, right: Matrix) -> Floats:
        return self.function(left, right)


@attrs.frozen
class _FunctionOfItems(Kernel):
    """It has been evaluated on the items by the time that planes see them."""

    is_precomputed: ClassVar[bool] = True


def declared_kernel(choice: Any) -> Kernel:
    """What a name, an instance or a callable stands for."""
    if callable(choice) and not isinstance(choice, type | Kernel):
        return _Function(choice)
    kernel: Kernel = registry.resolve("kernel", choice)
    return kernel


def kernel_of(estimator: Any) -> Kernel:
    """Checked, and with those of the shared parameters that were set on the estimator."""
    kernel = declared_kernel(estimator.kernel)
    own = {} if isinstance(estimator.kernel, str) else set_parameters(kernel)
    taken = {}
    for name in SHARED_DEFAULTS.keys() & kernel.parameters():
        value = getattr(estimator, name)
        is_default = value == SHARED_DEFAULTS[name]
        if name in own:
            if not is_default and value != own[name]:
                raise ValueError(f"{name} is set both on the estimator and its kernel. Keep one.")
        elif name in given(estimator) or not is_default:
            # A NumPy scalar would change the precision of what it multiplies.
            taken[name] = value if isinstance(value, str) else _TYPES[name](value)
    # "scale" is no number yet, so training checks the kernel again once it is.
    numbers = {name: value for name, value in taken.items() if not isinstance(value, str)}
    (attrs.evolve(kernel, **numbers) if numbers else kernel).check()
    return attrs.evolve(kernel, **taken) if taken else kernel


def kernel_options(estimator: Any, kernel: Kernel) -> dict[str, Any]:
    """The fields of `FitOptions` that say which kernel, once the estimator has seen its input."""
    on_items = hasattr(estimator, "items_")
    return {"kernel": _FunctionOfItems() if on_items else kernel, "kernel_name": name_of(kernel)}


def name_of(kernel: Kernel) -> str:
    return "callable" if isinstance(kernel, _Function) else registry.name_of(kernel)


def is_precomputed(choice: Any) -> bool:
    """False for junk, which scikit-learn requires to be tolerated until `fit`."""
    with suppress(PluginError):
        return declared_kernel(choice).is_precomputed
    return False
