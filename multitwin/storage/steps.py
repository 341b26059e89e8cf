"""scikit-learn's scalers and imputer: what they have learned, and the way to put it back."""

from typing import Any

import numpy as np

from multitwin.model.planes import require

_IMPUTED_KINDS = "iufO"
_OUTPUTS = None, "default", "pandas", "polars"


def hidden_state(step: Any) -> dict[str, Any]:
    """What a transformer keeps outside its public attributes, as plain values."""
    state = {"output": getattr(step, "_sklearn_output_config", {}).get("transform")}
    if hasattr(step, "statistics_"):
        state["dtype"] = step._fill_dtype.name
        state["indicated"] = step.indicator_.features_ if step.add_indicator else None
    return state


def restore_hidden_state(step: Any, state: dict[str, Any]) -> None:
    """Takes that out of `state`. Public calls set it, so that it may differ between releases."""
    if "statistics_" in state:
        dtype = np.dtype(state.pop("dtype"))
        require(dtype.kind in _IMPUTED_KINDS, "the imputer")
        stand_in = 2 if step.missing_values == 1 else 1
        rows = np.full((2, len(state["statistics_"])), stand_in, dtype)
        if (indicated := state.pop("indicated")) is not None and len(indicated):
            rows[1, indicated] = step.missing_values
        step.fit(rows)
    require(state["output"] in _OUTPUTS, "the kind of output")
    step.set_output(transform=state.pop("output"))
