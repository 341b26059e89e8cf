"""Finds parts by name: among entry points, and among those registered at run time.

Entry points are listed without being imported, so a broken plugin harms only those who ask for it.
"""

import pickle
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, lru_cache, partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import attrs

from multitwin.contracts import Kernel, Learner, Part, Preset, Solver, Strategy
from multitwin.errors import PluginError, unknown
from multitwin.runtime.entry_points import tolerate_malformed_entry_points

CONTRACTS: dict[str, type[Part]] = {
    "strategy": Strategy,
    "learner": Learner,
    "solver": Solver,
    "kernel": Kernel,
}
GROUPS = {
    "strategy": "multitwin.strategies",
    "learner": "multitwin.learners",
    "solver": "multitwin.solvers",
    "kernel": "multitwin.kernels",
    "preset": "multitwin.presets",
    "observer": "multitwin.observers",
    "auto": "multitwin.auto",  # The solvers that volunteer for solver="auto".
}

_registered_here: dict[tuple[str, str], object] = {}
_adopted: dict[tuple[str, str], bytes] = {}


tolerate_malformed_entry_points()


@attrs.define(eq=False)
class Record:
    """A named part, which may not have been imported yet."""

    kind: str
    name: str
    _source: Callable[[], Any]
    _point: EntryPoint | None = None
    _loaded: Any = attrs.field(init=False, default=None)

    @property
    def installed(self) -> bool:
        return self._point is not None

    @property
    def distribution(self) -> str:
        point = self._point
        return point.dist.name if point and point.dist else "(registered at run time)"

    @property
    def version(self) -> str:
        return self._point.dist.version if self._point and self._point.dist else ""

    def load(self) -> Any:
        """The part's class, the `Preset` or the observer."""
        if self._loaded is None:
            self._loaded = self._import()
        return self._loaded

    def stands_for(self, cls: type) -> bool:
        """Whether this is that class, found without importing unrelated plugins."""
        point = self._point
        if point and not EntryPoint.pattern.match(point.value):
            return False
        if point is None or point.module in sys.modules or point.attr == cls.__name__:
            with suppress(PluginError):
                return self.load() is cls
        return False

    def _import(self) -> Any:
        kind = "solver" if self.kind == "auto" else self.kind
        try:
            if self._point and not EntryPoint.pattern.match(self._point.value):
                raise ValueError(f"entry point {self._point.value!r} is not MODULE:ATTRIBUTE")
            part = self._source()
            if kind == "observer":
                if isinstance(part, type):
                    raise TypeError(f"{part!r} is a class, not an instance or a module")
            elif _kind_of(part) != kind:
                raise TypeError(f"{part!r} is not a {kind}")
            if kind in CONTRACTS:
                part()  # A name stands for the defaults, so every parameter needs one.
        except (Exception, SystemExit) as error:
            raise PluginError(
                f"The {kind} {self.name!r} from {self.distribution} failed to load: "
                f"{type(error).__name__}: {error}"
            ) from error
        return part


@cache
def _claims() -> dict[str, dict[str, list[Record]]]:
    """By kind and name, every record that claims that name."""
    found: dict[str, dict[str, list[Record]]] = {kind: {} for kind in GROUPS}
    everything = entry_points()
    for kind, group in GROUPS.items():
        for point in everything.select(group=group):
            name = point.name.lower()
            found[kind].setdefault(name, []).append(Record(kind, name, point.load, point))
    return found


def _kind_of(part: object) -> str:
    if isinstance(part, Preset):
        return part.kind
    if isinstance(part, type) and issubclass(part, Strategy | Learner | Solver | Kernel):
        return part.kind
    raise TypeError(
        f"{part!r} is not a Preset, nor a subclass of Strategy, Learner, Solver or Kernel"
    )


def records(kind: str) -> list[Record]:
    """Every part of a kind, by name, broken and contested ones included."""
    return [record for _, claims in sorted(_claims()[kind].items()) for record in claims]


def names(kind: str) -> list[str]:
    return sorted(_claims()[kind])


def available() -> dict[str, list[str]]:
    """The names of the strategies, learners, solvers and kernels that can be asked for."""
    return {kind: names(kind) for kind in CONTRACTS}


def presets() -> list[str]:
    """The names of the compositions that `build` takes in place of a strategy."""
    return names("preset")


def find(kind: str, name: str) -> Record:
    claims = _claims()[kind].get(name.strip().lower())
    if not claims:
        raise PluginError(unknown(kind, name, names(kind)))
    if len(claims) > 1:
        owners = " and ".join(sorted(record.distribution for record in claims))
        raise PluginError(f"The {kind} {name!r} is claimed by both {owners}. Uninstall one.")
    return claims[0]


def resolve(kind: str, part: object) -> Any:
    """The instance that a name, or an instance, stands for."""
    if isinstance(part, str):
        return find(kind, part).load()()
    if not isinstance(part, CONTRACTS[kind]):
        contract = CONTRACTS[kind].__name__
        raise PluginError(f"{kind} must be a name or an instance of {contract}; got {part!r}.")
    return part


def names_where(kind: str, suits: Callable[[Any], object]) -> list[str]:
    """The names of the usable parts that pass a test. This imports every plugin of the kind."""
    found = []
    for name in names(kind):
        with suppress(PluginError):
            if suits(resolve(kind, name)):
                found.append(name)
    return found


def volunteers() -> list[Solver]:
    """The solvers in the entry-point group `multitwin.auto` that load. No other is imported."""
    solvers = []
    for record in records("auto"):
        with suppress(PluginError):
            solvers.append(record.load()())
    return solvers


def name_of(part: Part) -> str:
    """The name under which a part's class is known, or else the class's own."""
    cls: type = type(part)
    return _class_name(part.kind, cls)


@lru_cache(maxsize=256)
def _class_name(kind: str, cls: type) -> str:
    return next((record.name for record in records(kind) if record.stands_for(cls)), cls.__name__)


def register[Registered](name: str, part: Registered) -> Registered:
    """Make a strategy, learner, solver or kernel class, or a `Preset`, available by name.

    Registering a name again replaces the earlier part, as re-running a notebook cell should.
    """
    kind, name = _kind_of(part), name.lower()
    if not re.fullmatch(r"[^+,\s]+", name):
        raise PluginError(f"{name!r} cannot be a name: '+', commas and spaces separate names.")
    if owner := _installed_owner(kind, name):
        raise PluginError(f"The {kind} {name!r} already comes from {owner}.")
    _claim(kind, name, lambda: part)
    _registered_here[kind, name] = part
    return part


def export_registered(wanted: Callable[[str], bool]) -> dict[tuple[str, str], bytes]:
    """The run-time parts of the wanted names, pickled for a process that cannot import them."""
    exported = {key: pickled for key, pickled in _adopted.items() if wanted(key[1])}
    for key, part in _registered_here.items():
        if not wanted(key[1]):
            continue
        import cloudpickle

        # A part that cannot travel must not stop the models that do not use it.
        with suppress(Exception):
            exported[key] = cloudpickle.dumps(part)
    return exported


def adopt_registered(exported: Mapping[tuple[str, str], bytes]) -> None:
    """Make another process's run-time parts available, unless this one has its own."""
    for key, pickled in exported.items():
        has_own = key in _registered_here or _installed_owner(*key)
        if not has_own and _adopted.get(key) != pickled:
            _claim(*key, partial(pickle.loads, pickled))
            _adopted[key] = pickled


def _installed_owner(kind: str, name: str) -> str | None:
    claims = _claims()[kind].get(name, [])
    return next((record.distribution for record in claims if record.installed), None)


def _claim(kind: str, name: str, source: Callable[[], Any]) -> None:
    _claims()[kind][name] = [Record(kind, name, source)]
    _class_name.cache_clear()
