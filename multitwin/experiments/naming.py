"""Finds the model that a user names."""

from collections.abc import Collection, Mapping

from multitwin.errors import unknown


def model_named(name: str, aliases: Mapping[str, Collection[object]]) -> str:
    """`aliases` has each model's learner and preset, either of which serves if it has only one."""
    if name in aliases:
        return name
    wanted = str(name).casefold()
    found = [
        model
        for model, others in aliases.items()
        if wanted in (each.casefold() for each in (model, *others) if isinstance(each, str))
    ]
    if len(found) > 1:
        raise ValueError(f"{name!r} could be any of these models; name one: {', '.join(found)}.")
    if not found:
        raise ValueError(unknown("model", name, aliases))
    return found[0]
