"""Describes the registered components in words, without importing their implementations."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from inspect import cleandoc, getsource
from itertools import pairwise
from pathlib import Path
from textwrap import dedent, indent
from typing import NamedTuple

from nerfw.component import Options
from nerfw.errors import ConfigError, unknown_name
from nerfw.hooks import KINDS
from nerfw.registry import Entry, Registry


class Option(NamedTuple):
    """One option of a component, as it is shown."""

    name: str
    default: str
    choices: list[str]
    help: str


def listing(registry: Registry) -> str:
    sections = []
    for kind in KINDS:
        lines = [f"  {e.component.name:<16} {_summary(e)}" for e in registry.entries(kind)]
        sections += ["\n".join([f"{kind}s", *lines])] if lines else []
    if registry.broken:
        lines = [f"  {name}: {cause}" for name, cause in registry.broken.items()]
        sections.append("\n".join(["broken plugins", *lines]))
    return "\n\n".join(sections)


def describe(registry: Registry, name: str) -> str:
    entries = [entry for kind in KINDS for entry in registry.entries(kind)]
    if named := [entry for entry in entries if entry.component.name == name]:
        return "\n\n".join(map(_details, named))
    raise ConfigError(unknown_name("component", name, {e.component.name for e in entries}))


def _summary(entry: Entry) -> str:
    missing = ", ".join(entry.missing_modules())
    extra = f" (extra: {entry.component.extra})" if entry.component.extra else ""
    return entry.component.summary + (f" [needs {missing}{extra}]" if missing else "")


def _details(entry: Entry) -> str:
    lines = [f"{entry.title}, from {entry.distribution}: {_summary(entry)}"]
    if isinstance(entry.component.target, Path):
        lines.append(indent(entry.component.target.read_text(encoding="utf-8").rstrip(), "  "))
    for option in options_of(entry):
        choices = f"  (one of {', '.join(option.choices)})" if option.choices else ""
        lines.append(f"  {option.name} = {option.default}{choices}")
        lines += [indent(option.help, "      ")] if option.help else []
    return "\n".join(lines)


def options_of(entry: Entry) -> Iterator[Option]:
    options = entry.component.options
    helps = _helps(options)
    for name, schema in options.model_json_schema()["properties"].items():
        field = options.model_fields[name]
        default = field.get_default(call_default_factory=True)
        shown = "(required)" if field.is_required() else json.dumps(default, default=str)
        choices = [
            value for variant in schema.get("anyOf", [schema]) for value in variant.get("enum", [])
        ]
        yield Option(name, shown, list(map(str, choices)), helps[name])


def _helps(options: type[Options]) -> dict[str, str]:
    """Reading docstrings takes a parse of the source, so it is not done for every run."""
    helps = {name: field.description or "" for name, field in options.model_fields.items()}
    for base in reversed(options.__mro__[: options.__mro__.index(Options)]):
        with suppress(OSError, TypeError):  # A class from a notebook has no source file.
            for statements in pairwise(vars(ast.parse(dedent(getsource(base))).body[0])["body"]):
                match statements:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        helps[name] = cleandoc(text)
    return helps
