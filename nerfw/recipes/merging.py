"""The one rule by which a layer of a recipe or a study goes over those below it."""

from typing import Any

from nerfw.component import SchemeOptions

Recipe = dict[str, Any]
"""A table of recipe keys, or any table inside one."""

# Every scheme has these options, so they outlast a change of scheme.
_OF_THE_KIND = {"scheme": tuple(SchemeOptions.model_fields)}


class Selection(dict[str, Any]):
    """Features or stages that were written as a list: these and no others, in this order."""


def merge(base: Recipe, over: Recipe) -> Recipe:
    """Tables merge key by key, and any other value replaces what is below it."""
    if isinstance(over, Selection):
        base = {name: base[name] for name in over if name in base and _picks(over[name])}
        return Selection({name: _merged(name, base.get(name), over[name]) for name in over})
    merged = {key: _merged(key, base.get(key), value) for key, value in over.items()}
    return type(base)({**base, **merged})


def nest(key: str, value: Any) -> Recipe:
    """The table that a dotted key stands for."""
    first, dot, rest = key.partition(".")
    return {first: nest(rest, value) if dot else value}


def _merged(key: str, base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    if _picks(over) and over["use"] != base.get("use", over["use"]):
        base = {option: base[option] for option in _OF_THE_KIND.get(key, ()) if option in base}
    elif _picks(over):  # What is asked for by name is wanted whatever else is given.
        base = {option: value for option, value in base.items() if option != "when"}
    return merge(base, over)


def _picks(entry: Any) -> bool:
    return isinstance(entry, dict) and "use" in entry
