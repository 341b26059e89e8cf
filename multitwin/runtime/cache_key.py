"""A digest of all the code that a compiled function depends on, in whichever file it is."""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# numba has its own implementations of these packages, and its cache records its own version.
_NUMBA_PACKAGES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}


def compute_dependency_digest(dispatcher: Any, options_path: str) -> str:
    """`options_path` is the source file that sets the compiler's options."""
    description = [_hash_source_file(options_path), *_describe_dependencies(dispatcher, set())]
    return hashlib.sha256(repr(description).encode()).hexdigest()


@cache
def _hash_source_file(path: str) -> str | None:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError:  # Defined in a notebook cell or a zip file. Its bytecode still counts.
        return None


def _is_implemented_by_numba(module_name: str) -> bool:
    return str(module_name).partition(".")[0] in _NUMBA_PACKAGES


def _describe_dependencies(value: Any, visited: set[FunctionType]) -> Iterator[object]:
    """Yield the source digests, bytecode and constants that compiling `value` depends on."""
    if isinstance(value, tuple):
        for item in value:
            yield from _describe_dependencies(item, visited)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype):
        yield value
    elif isinstance(value, type) and not _is_implemented_by_numba(value.__module__):
        yield _hash_source_file(getattr(inspect.getmodule(value), "__file__", ""))
    elif not isinstance(function := inspect.unwrap(value), FunctionType):
        yield getattr(value, "__name__", None)
    elif function not in visited and not _is_implemented_by_numba(function.__module__):
        visited.add(function)
        yield _hash_source_file(function.__code__.co_filename)
        yield from _describe_dependencies(_list_references(function), visited)
        if function is value:  # Undecorated, so it may be implemented by an @overload beside it.
            namespace = function.__globals__
            siblings = [x for x in namespace.values() if isinstance(x, FunctionType)]
            local_functions = tuple(x for x in siblings if x.__globals__ is namespace)
            yield from _describe_dependencies(local_functions, visited)


@cache
def _list_references(function: FunctionType) -> tuple[Any, ...]:
    """The function's bytecode, literals, defaults, closure values and the globals that it names.

    The bytecode differs from the source file if that was replaced after it was imported.
    """
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    names = dict.fromkeys(name for code in codes for name in code.co_names)
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    modules = set()
    for value in values:  # It grows by the attributes of each module, as in `helpers.scale(x)`.
        if isinstance(value, ModuleType) and value not in modules:
            modules.add(value)
            if not _is_implemented_by_numba(value.__name__):
                values += [vars(value)[name] for name in names if name in vars(value)]
    bytecode = [(code.co_code, code.co_names, code.co_consts) for code in codes]
    return *bytecode, function.__defaults__, *values
