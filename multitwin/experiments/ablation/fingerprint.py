"""Digests of data, settings and the code behind them, equal from one process to the next."""

import dis
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import attrs
import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

_SITE_PACKAGES = sysconfig.get_path("purelib"), sysconfig.get_path("platlib")
_PLAIN = (type(None), bool, int, float, complex, bytes, str, np.generic)
_ARRAYS = np.ndarray | pd.DataFrame | pd.Series | sparse.spmatrix | sparse.sparray


def package_digest(name: str) -> str | None:
    """Of all the source of a top-level package or module; None where there is no such file."""
    try:
        spec = find_spec(name)
    except ValueError:  # Made in memory.
        return None
    if spec is None or not (spec.submodule_search_locations or spec.has_location):
        return None
    folders = map(Path, spec.submodule_search_locations or [])
    files = [file for folder in folders for file in sorted(folder.rglob("*.py")) if file.is_file()]
    digest = hashlib.sha256()
    for file in files or filter(Path.is_file, [Path(spec.origin or "")]):
        digest.update(file.read_bytes())
    return digest.hexdigest()


@attrs.define
class Fingerprints:
    """Code counts by the source files of its whole package, so an edited helper is noticed.

    The user's own code also counts as it is loaded, with the globals that it reads: a notebook
    has no file, and a file may have been edited since it was imported.
    """

    parts: Mapping[str, list[type]] = attrs.Factory(dict)
    """Plugin classes by name, since a name anywhere in a setting stands for that code."""
    packages: dict[str, str | None] = attrs.Factory(dict)
    """The digest of each package met so far."""

    def of(self, *values: Any) -> str:
        return hashlib.sha256(repr(self._describe(values, {})).encode()).hexdigest()

    def _describe(self, value: Any, seen: dict[int, Any]) -> Any:
        """Nested lists of plain values. `seen` holds code already described, and ends cycles."""
        if isinstance(value, _PLAIN) and not (isinstance(value, str) and self._named(value)):
            return value
        if isinstance(value, _ARRAYS):
            return joblib.hash(value, hash_name="sha1", coerce_mmap=True)
        is_code = isinstance(value, type | FunctionType)
        if id(value) in seen:
            return ["again", list(seen).index(id(value))]
        seen[id(value)] = value
        described = [self._describe(piece, seen) for piece in self._pieces(value)]
        if not is_code:
            del seen[id(value)]
        if isinstance(value, set | frozenset):
            described.sort(key=repr)
        return [type(value).__name__, *described]

    def _named(self, text: str) -> list[type]:
        return self.parts.get(text.lower(), [])

    def _pieces(self, value: Any) -> list[Any]:
        if isinstance(value, str):
            return [value.encode(), *self._named(value)]
        if isinstance(value, list | tuple | set | frozenset):
            return list(value)
        if isinstance(value, Mapping):
            return list(value.items())
        if isinstance(value, ModuleType):
            return [value.__name__, self._source(value.__name__)]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, type | FunctionType):
            module = value.__module__ or "builtins"
            loaded = [] if _is_library(module) else _loaded_code(value)
            return [module, value.__qualname__, self._source(module), *loaded, *_enclosed(value)]
        if inspect.isroutine(value) and hasattr(value, "__func__"):
            return [value.__func__, getattr(value, "__self__", None)]
        return [type(value), *_state(value)]

    def _source(self, module: str) -> str | None:
        package = module.partition(".")[0]
        if package == "__main__" or package in sys.stdlib_module_names:
            return None
        if package not in self.packages:
            self.packages[package] = package_digest(package)
        return self.packages[package]


def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    if package == "__main__":
        return False
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    installed = file.startswith(_SITE_PACKAGES)
    return installed or package == "multitwin" or package in sys.stdlib_module_names


def _loaded_code(value: Any) -> list[Any]:
    if isinstance(value, type):
        # Python hangs caches on classes under such names, and attrs salts its __hash__ anew in
        # each process.
        members = [
            (name, member)
            for name, member in vars(value).items()
            if not name.startswith(("__", "_abc_"))
            or (inspect.isfunction(member) and name != "__hash__")
        ]
        return [value.__bases__, members]
    names = [name for name in _names_read(value.__code__) if not name.startswith("__")]
    read = {name: value.__globals__[name] for name in names if name in value.__globals__}
    return [value.__code__, value.__defaults__, value.__kwdefaults__, read]


@lru_cache(maxsize=4096)  # A study meets the same functions in each of its models.
def _names_read(code: CodeType) -> tuple[str, ...]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _names_read(constant)
    return tuple(names)


def _enclosed(value: Any) -> list[Any]:
    """What a closure holds, which tells apart the functions that one factory makes."""
    cells = value.__closure__ if isinstance(value, FunctionType) else None
    return [cell.cell_contents for cell in cells or ()]


def _state(value: Any) -> list[Any]:
    if isinstance(value, BaseEstimator):  # A pickled twin model also holds every run-time part.
        return [sorted(vars(value).items())]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, cached_property):
        return [value.func]
    if hasattr(value, "py_func"):  # Compiled by numba, whose own state differs in each process.
        return [value.py_func]
    try:
        reduced = value.__reduce_ex__(2)
    except TypeError:  # A lock, an open file or the like, which holds no setting.
        return []
    return [list(piece) if isinstance(piece, Iterator) else piece for piece in reduced]
