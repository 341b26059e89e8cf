"""Kernels that decay with a distance."""

from typing import ClassVar

import attrs

from multitwin.contracts import Decay, Distance


@attrs.frozen
class RBF(Decay):
    """The Gaussian kernel, exp(−gamma ‖x − z‖₂²)."""

    distance: ClassVar[Distance] = "squared"


@attrs.frozen
class Exponential(Decay):
    """exp(−gamma ‖x − z‖₂), with a sharper peak and heavier tails than the Gaussian."""

    distance: ClassVar[Distance] = "euclidean"


@attrs.frozen
class Laplacian(Decay):
    """exp(−gamma ‖x − z‖₁), a product over the columns."""

    distance: ClassVar[Distance] = "l1"
