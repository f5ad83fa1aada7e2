"""Options of the commands that read or write documents."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]

# Arguments of the Python API that no text on a command line can stand for.
_RESERVED = {
    "path",
    "documents",
    "registry",
    "on_error",
    "inputs",
    "annotations",
    "pieces",
    "root",
    "flags",
}
_RESERVED |= {"skip", "configure"}
_SWITCHES = {"tolerate_slips", "skip_unwritable", "reviewed", "join_rows", "numbered_ids", "text"}


def streams_of(paths: Sequence[Path], reading: dict[str, Any]) -> dict[str, Any]:
    """A stream of documents for each path."""
    from nerfw import stream

    if len(set(paths)) < len(paths):
        raise click.UsageError("An input is named twice. Name each once.")
    return {str(path): stream(path, **reading) for path in paths}


def options_for(path: Path, described: Sequence[Path], reading: dict[str, Any]) -> dict[str, Any]:
    """Input options describe some files, and so another only if its suffix is the same."""
    return reading if any(path.suffixes[-1:] == file.suffixes[-1:] for file in described) else {}


def encoding_of(reading: dict[str, Any]) -> dict[str, Any]:
    """The one input option that holds for unlabelled text and term lists too."""
    return {"encoding": reading["encoding"]} if "encoding" in reading else {}


def _pairs(context: click.Context, parameter: click.Parameter, given: list[str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for pair in given:
        key, equals, value = pair.partition("=")
        key = key.strip().replace("-", "_")
        if not equals or key in _RESERVED:
            raise click.BadParameter(f"Write KEY=VALUE, with an option of the format: {pair!r}.")
        options[key] = click.BOOL(value) if key in _SWITCHES else value
    return options


def _gathered(name: str, *flags: click.Option) -> Callable[[Command], Command]:
    """Add flags to a command, which gets them all as one dictionary. The last has KEY=VALUE."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_dictionary(*arguments: Any, **values: Any) -> Any:
            *named, pairs = (str(flag.name) for flag in flags)
            given = {key.removeprefix(f"{name}_"): values.pop(key) for key in named}
            gathered = values.pop(pairs) | {key: value for key, value in given.items() if value}
            if gathered.pop("no_text", False):
                gathered["text"] = False
            return command(*arguments, **values, **{name: gathered})

        vars(with_dictionary).setdefault("__click_params__", []).extend(reversed(flags))
        return with_dictionary

    return decorate


def _flag(flag: str, name: str, metavar: str, help: str, **more: Any) -> click.Option:
    return click.Option([flag, name], metavar=metavar, help=help, **more)


def _pairs_flag(flag: str, name: str, help: str) -> click.Option:
    return _flag(flag, name, "KEY=VALUE", f"{help} Repeatable.", multiple=True, callback=_pairs)


options = _gathered(
    "reading",
    _flag("--format", "reading_format", "NAME", "The input's format.  [default: recognised]"),
    _flag("--encoding", "reading_encoding", "NAME", "The input's encoding.  [default: utf-8]"),
    _flag("--id-column", "reading_id_column", "NAME", "The column or field with each note's id."),
    _flag("--text-column", "reading_text_column", "NAME", "The column or field with the text."),
    _flag(
        "--labels",
        "reading_labels",
        "OLD=NEW,KEPT",
        "Keep only these labels, renaming some. * keeps the rest.",
    ),
    _flag(
        "--attributes",
        "reading_attributes",
        "OLD=NEW,...",
        "Rename attributes, as in Assertion:Negated=negated.",
    ),
    _flag(
        "--annotator",
        "reading_annotator",
        "NAME,...",
        "Whose annotations to read. The first who has a text wins, and * is anyone else.",
    ),
    click.Option(
        ["--reviewed", "reading_reviewed"],
        is_flag=True,
        help="Somebody has reviewed the input's predictions, so they are gold.",
    ),
    _pairs_flag("--format-option", "reading_pairs", "Another option of the input's format."),
)
"""Gives the command `reading`, the keyword arguments for `nerfw.read` and `nerfw.stream`."""

output_options = _gathered(
    "writing",
    _flag("--to", "writing_format", "NAME", "The output's format.  [default: by suffix, or jsonl]"),
    click.Option(
        ["--skip-unwritable", "writing_skip_unwritable"],
        is_flag=True,
        help="Leave out, and count, the entities that the output's format cannot hold.",
    ),
    _flag("--columns", "writing_columns", "NAME,...", "The metadata to write. * is all of it."),
    click.Option(
        ["--no-text", "writing_no_text"],
        is_flag=True,
        help="Leave the notes' text out of the output. Entities keep their words.",
    ),
    _pairs_flag("--to-option", "writing_pairs", "An option of the output's format."),
)
"""Gives the command `writing`, the keyword arguments for `nerfw.write`."""

unlabelled_options = _gathered(
    "unlabelled_options",
    _pairs_flag(
        "--unlabelled-option",
        "unlabelled_pairs",
        "How to read that text, such as text_column=body or format=csv.",
    ),
)
"""The other input options describe the annotated data."""
