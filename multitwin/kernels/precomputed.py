"""A kernel that the user has evaluated."""

from typing import ClassVar

import attrs

from multitwin.contracts import Kernel


@attrs.frozen
class Precomputed(Kernel):
    """X is the kernel matrix itself, with a column for each training row."""

    is_precomputed: ClassVar[bool] = True
