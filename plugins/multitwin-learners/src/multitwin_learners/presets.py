"""Compositions that `multitwin.build` takes by name."""

from multitwin.contracts import Preset

K_SVCR = Preset("ovovr", "ksvcr", {"rule": "published"})
OVA_GEPSVM = Preset("ova", "gepsvm", {"rule": "published", "kernel_form": "surface"})
