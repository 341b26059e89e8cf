"""The errors that multitwin raises, and the wording that they share."""

from collections.abc import Iterable
from difflib import get_close_matches

_SYNONYMS = {
    **dict.fromkeys(("ovr", "one-vs-rest", "one_vs_rest", "one-vs-all", "1vr", "1va"), "ova"),
    **dict.fromkeys(("one-vs-one", "one_vs_one", "1v1"), "ovo"),
    "gaussian": "rbf",
}
"""Other libraries' names, whose nearest spelling here would mean something else."""


class PluginError(ValueError):
    """A part is unknown, broken or claimed twice, or two parts cannot work together."""


class SolverError(ValueError):
    """A plane could not be solved to the tolerance."""


class LimitError(ValueError):
    """The job is past a stated limit of size or memory."""


class DataNote(UserWarning):
    """Says how a table was read, such as that a column was left out. Nothing has gone wrong."""


def unknown(what: str, given: object, choices: Iterable[str]) -> str:
    """Say that `given` is none of `choices`, and which of them is nearest."""
    names = sorted(choices)
    name = str(given).lower()
    synonyms = [_SYNONYMS[name]] if _SYNONYMS.get(name) in names else []
    nearest = synonyms or get_close_matches(name, names, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {what} {given!r}.{hint} Choose from: {', '.join(names)}."
