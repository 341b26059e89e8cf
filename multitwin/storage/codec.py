"""Turns a model into JSON and arrays, and back.

Plain values stand for themselves, and anything else is `[tag, ...]`. A file chooses among the
tags here, the names in `schema.py` and the installed plugins; it names nothing to import.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from multitwin import registry
from multitwin.contracts import Part
from multitwin.contracts.given import given, mark_given
from multitwin.errors import PluginError
from multitwin.storage import classes, schema


@attrs.frozen
class Encoder:
    """`encode` returns the JSON for a value, and sets its arrays aside in `arrays`."""

    arrays: list[NDArray[Any]] = attrs.field(factory=list)

    def encode(self, value: Any, where: str) -> Any:
        """`where` names the value in an error."""
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, np.ndarray):
            return self._array(value, where)
        if isinstance(value, Part):
            parameters = self._named(_init_fields(value))
            return ["part", value.kind, _plugin_name(value), parameters, sorted(given(value))]
        if name := classes.name_of(value):
            return self._instance(name, value)
        if isinstance(value, list | tuple | range):
            return ["list" if isinstance(value, list) else "tuple", self._each(value, where)]
        if isinstance(value, Mapping):
            return ["dict", self._each(value, where), self._each(value.values(), where)]
        if sparse.issparse(value):
            rows = value.tocsr()
            return ["csr", self._each([rows.data, rows.indices, rows.indptr, rows.shape], where)]
        if type(value) is np.random.RandomState:
            return ["random_state", self.encode(value.get_state(), where)]
        what = "a callable" if callable(value) else f"a {type(value).__name__}"
        raise ValueError(
            f"This model cannot be saved: {where} is {what}, and a model file holds no code. "
            "Use a name or a plain value there, or store the model with pickle or joblib."
        )

    def _each(self, values: Iterable[Any], where: str) -> list[Any]:
        return [self.encode(value, where) for value in values]

    def _named(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.encode(value, name) for name, value in values.items()}

    def _array(self, array: NDArray[Any], where: str) -> list[Any]:
        if np.ma.isMaskedArray(array):
            return ["masked", self._each([np.ma.getdata(array), np.ma.getmaskarray(array)], where)]
        if array.dtype.hasobject:
            return ["objects", array.shape, self._each(array.flat, where)]
        self.arrays.append(array)
        return ["array", len(self.arrays) - 1]

    def _instance(self, name: str, value: Any) -> list[Any]:
        if name in schema.RECORDS:
            fields = self._named(classes.fields_of(name, value))
            schema.check_record(name, fields, self.arrays)
            return ["record", name, fields]
        parameters = self._named(classes.parameters_of(name, value))
        state = self._named(classes.state_of(name, value))
        schema.check_object(name, parameters, state, self.arrays)
        return ["object", name, parameters, state]


def _init_fields(part: Part) -> dict[str, Any]:
    fields = attrs.fields(type(part))
    return {field.alias: getattr(part, field.name) for field in fields if field.init}


def _plugin_name(part: Part) -> str:
    name = registry.name_of(part)
    known = name in registry.names(part.kind)
    if not known or registry.find(part.kind, name).load() is not type(part):
        raise PluginError(
            f"This model cannot be saved: its {part.kind} {type(part).__name__} has no name by "
            "which to find it again. Install it as a plugin, or pass it to multitwin.register."
        )
    return name


@attrs.frozen
class Decoder:
    """Builds values through their constructors, so that each checks its own consistency."""

    arrays: Sequence[NDArray[Any]]

    def decode(self, node: Any) -> Any:
        match node:
            case None | bool() | int() | float() | str():
                return node
            case ["list", list(items)]:
                return self._each(items)
            case ["tuple", list(items)]:
                return tuple(self._each(items))
            case ["dict", list(keys), list(values)]:
                return dict(zip(self._each(keys), self._each(values), strict=True))
            case ["array", int(index)] if index >= 0:
                return self.arrays[index]
            case ["objects", list(shape), list(items)]:
                return np.fromiter(self._each(items), object, len(items)).reshape(shape)
            case ["masked", list(parts)]:
                data, mask = self._each(parts)
                return np.ma.masked_array(data, mask)
            case ["csr", list(parts)]:
                return _checked_csr(*self._each(parts))
            case ["random_state", state]:
                return _random_state(self.decode(state))
            case ["part", str(kind), str(name), dict(parameters), list(names)] if (
                kind in registry.CONTRACTS
            ):
                return mark_given(_plugin(kind, name)(**self._named(parameters)), map(str, names))
            case ["record", str(name), dict(fields)]:
                schema.check_record(name, fields, self.arrays)
                return classes.class_named(name)(**self._named(fields))
            case ["object", str(name), dict(parameters), dict(state)]:
                schema.check_object(name, parameters, state, self.arrays)
                return classes.restore(name, self._named(parameters), self._named(state))
        raise ValueError("its description holds an unknown kind of value")

    def _each(self, nodes: Iterable[Any]) -> list[Any]:
        return [self.decode(node) for node in nodes]

    def _named(self, nodes: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.decode(node) for name, node in nodes.items()}


def _plugin(kind: str, name: str) -> Any:
    if name not in registry.names(kind):
        raise PluginError(
            f"The model needs the {kind} {name!r}, which is not installed. "
            "Install its plugin, or pass it to multitwin.register, and load the model again."
        )
    return registry.find(kind, name).load()


def _checked_csr(data: Any, indices: Any, indptr: Any, shape: tuple[int, int]) -> Any:
    """SciPy's compiled products trust these indices, and its own check passes some bad ones."""
    matrix = sparse.csr_array((data, indices, indptr), shape=shape)
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
        raise ValueError("a sparse matrix's rows are out of order")
    matrix.check_format(full_check=True)
    return matrix


def _random_state(state: tuple[Any, ...]) -> np.random.RandomState:
    _, key, position, *_ = state
    if not 0 <= position <= len(key):  # NumPy would read past the key.
        raise ValueError("a random state's position is out of range")
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator
