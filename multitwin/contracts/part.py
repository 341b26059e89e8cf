"""What the four kinds of plugin share: declared parameters, checked on demand."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import attrs

from multitwin.contracts.given import given, mark_given, named_in_call
from multitwin.contracts.ranges import Choices, Range


def field_of(allowed: Range | Choices, default: object, search: Sequence[Any] = ()) -> Any:
    return attrs.field(default=default, metadata={"allowed": allowed, "search": tuple(search)})


def parameter(
    default: float | None,
    *,
    above: float | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
    search: Sequence[float | None] = (),
    pair: bool = False,
    integer: bool = False,
) -> Any:
    """Declare a numeric field, its range, and the values that the tuner tries."""
    others = (None,) if default is None else ()
    allowed = Range(
        above=above, at_least=at_least, at_most=at_most, integer=integer, pair=pair, others=others
    )
    return field_of(allowed, default, search)


def penalty(default: float | None, *, search: Sequence[float | None] = ()) -> Any:
    """Declare a positive weight. Users may give a pair; `terms` sees its own plane's value."""
    return parameter(default, above=0, search=search, pair=True)


def choice(default: object, *others: object) -> Any:
    """Declare a field that takes one of a few values."""
    return field_of(Choices((default, *others)), default)


class _RemembersGiven:
    """Keeps the names of the parameters that were set. They are no field, and do not compare."""

    __slots__ = ("_given",)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        return mark_given(object.__new__(cls), named_in_call(cls, args, kwargs))

    def __getnewargs_ex__(self) -> tuple[tuple[()], dict[str, None]]:
        return (), dict.fromkeys(sorted(given(self)))


@attrs.frozen
class Part(_RemembersGiven):
    """A frozen attrs class whose fields are its parameters and whose docstring is its summary."""

    kind: ClassVar[str]

    def parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in attrs.fields(type(self))}

    def check(self) -> None:
        """Raise `ValueError` for a bad parameter.

        Construction accepts anything, so that one bad point fails alone in a grid search.
        """
        for field in attrs.fields(type(self)):
            allowed, value = field.metadata.get("allowed"), getattr(self, field.name)
            if allowed and not allowed.admits(value):
                name = type(self).__name__
                raise ValueError(f"{field.name} of {name} must be {allowed}; got {value!r}.")

    def search_space(self) -> dict[str, Sequence[Any]]:
        """The values to try for each parameter worth tuning, in ascending order."""
        fields = attrs.fields(type(self))
        return {f.name: f.metadata["search"] for f in fields if f.metadata.get("search")}

    def sides(self) -> tuple[Self, Self]:
        """This part with each pair of values replaced by its first, and by its second."""
        pairs = {
            field.name: value
            for field in attrs.fields(type(self))
            if isinstance(value := getattr(self, field.name), tuple | list)
            and getattr(field.metadata.get("allowed"), "pair", False)
        }
        if not pairs:
            return self, self
        first, second = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
        return attrs.evolve(self, **first), attrs.evolve(self, **second)


@attrs.frozen
class Preset:
    """A named composition: what `build` would be given."""

    kind: ClassVar[str] = "preset"

    strategy: str
    learner: str
    parameters: Mapping[str, Any] = attrs.field(factory=dict)


def changed_parameters(part: Part) -> dict[str, Any]:
    """Those that are not at their defaults."""
    defaults = {field.name: field.default for field in attrs.fields(type(part))}
    return {k: v for k, v in part.parameters().items() if repr(v) != repr(defaults[k])}


def set_parameters(part: Part) -> dict[str, Any]:
    """Those that the user chose, even at their defaults."""
    names = given(part).union(changed_parameters(part))
    return {name: value for name, value in part.parameters().items() if name in names}
