"""Writes reference.md from the commands, the components and the docstrings: `make reference`."""

import ast
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from inspect import cleandoc, getsource, isclass, isfunction, unwrap
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import get_args, get_origin

import click

import nerfw.plugin
import nerfw.testing
from nerfw.catalogue import options_of
from nerfw.cli import _input, main
from nerfw.experiments.study import Study
from nerfw.hooks import KINDS, Hooks
from nerfw.registry import Entry, Registry

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """\
# Reference

`make reference` generates this page from the code. `nerfw COMMAND --help` and `nerfw plugins NAME`
show the same for your installation, with its third-party plugins.

- [Commands](#commands), with their [input](#input-options) and [output](#output-options) options
- [Components](#components), with their options
- The keys of [language packs](#language-packs) and of [study files](#study-files)
- [Python API](#python-api) and [plugin API](#plugin-api)"""
SETTING_OPTIONS = """\
## Components

Set an option in a recipe, or with `--set`: `tagger.c1=0.1`, `features.word.window=3`. A format's
options go in `--format-option` and `--to-option`. A default of `null` means unset."""
LANGUAGE_PACKS = """\
## Language packs

These are the keys of a [pack's](languages.md) TOML file, besides `extends`. Only `name` is
required."""
STUDY_FILES = """\
## Study files

These are the keys of a [study's](experiments.md) TOML file, besides `extends` and the recipe keys
that hold for every row."""

Rows = list[Sequence[str]]


def render() -> str:
    sections = [INTRODUCTION, *commands(), *components()]
    for introduction, options in {
        LANGUAGE_PACKS: nerfw.plugin.Language,
        STUDY_FILES: Study,
    }.items():
        sections += [introduction, table(["key", "default", "meaning"], file_keys(options))]
    sections += ["## Python API", *api(nerfw), "## Plugin API", *api(nerfw.plugin)]
    sections += entry_of("nerfw.testing.check_component", nerfw.testing.check_component, ())
    return "\n\n".join(filter(None, sections)) + "\n"


def commands() -> Iterator[str]:
    root = click.Context(main, info_name="nerfw", terminal_width=100)
    shared = {
        title: flags(click.command()(add(lambda: None)), root)
        for title, add in {"input": _input.options, "output": _input.output_options}.items()
    }
    yield "## Commands"
    for name in main.list_commands(root):
        command = main.get_command(root, name)
        usage = " ".join(command.collect_usage_pieces(click.Context(command, root, name)))
        yield f"### {name}\n\n`nerfw {name} {usage}`\n\n{cleandoc(command.help)}".replace(
            "\b\n", ""
        )
        rows = flags(command, root)
        for title, group in shared.items():
            if all(row in rows for row in group):
                rows = [row for row in rows if row not in group]
                rows.append([f"[{title.title()} options](#{title}-options)", ""])
        if rows:
            yield table(["option", "meaning"], rows)
    for title, group in shared.items():
        yield f"### {title.title()} options\n\n{table(['option', 'meaning'], group)}"


def flags(command: click.Command, root: click.Context) -> Rows:
    options = [each for each in command.params if isinstance(each, click.Option)]
    records = filter(None, (each.get_help_record(root) for each in options))
    return [[f"`{flag}`", meaning] for flag, meaning in records]


def components() -> Iterator[str]:
    yield SETTING_OPTIONS
    registry = Registry.discover()
    for kind in KINDS:
        entries = [e for e in registry.entries(kind) if e.distribution == "clinical-nerfw"]
        yield f"### {kind.title()}s\n\n{getattr(Hooks, f'nerfw_{kind}s').__doc__}"
        yield table(["name", "summary"], ([f"`{e.component.name}`", summary(e)] for e in entries))
        if rows := option_rows(entries):
            yield table(["option", "of", "default", "meaning"], rows)


def summary(entry: Entry) -> str:
    component = entry.component
    notes = [component.summary.rstrip(".")]
    if entry.kind == "format":
        notes.append("Files: " + ", ".join(f"`{each}`" for each in component.load().suffixes))
    if component.extra:
        notes.append(f"Needs the `{component.extra}` extra")
    return ". ".join(notes)


def option_rows(entries: Sequence[Entry]) -> Rows:
    """An option that is the same in several components stands once."""
    owners: dict[tuple[str, str, str], list[str]] = {}
    for entry in entries:
        for name, default, choices, meaning in options_of(entry):
            meaning += f" One of {', '.join(f'`{each}`' for each in choices)}." if choices else ""
            owners.setdefault((name, default, meaning), []).append(entry.component.name)
    return [
        [f"`{name}`", ", ".join(names), f"`{default}`", meaning]
        for (name, default, meaning), names in owners.items()
    ]


def file_keys(options: type, prefix: str = "") -> Iterator[Sequence[str]]:
    meanings = {name: meaning for name, _, meaning in members(options)}
    for name, field in options.model_fields.items():
        kinds = [field.annotation, *get_args(field.annotation)]
        nested = next((kind for kind in kinds if hasattr(kind, "model_fields")), None)
        key = prefix + name + (".NAME" if get_origin(field.annotation) is dict else "")
        if nested and name != "after":
            yield from file_keys(nested, f"{key}.")
        elif name != "shared":  # A study's recipe keys are gathered there, and nobody writes it.
            is_set = not (field.is_required() or field.default_factory or field.default is None)
            default = f"`{json.dumps(field.default, ensure_ascii=False)}`" if is_set else ""
            yield [f"`{key}`", default, meanings[name]]


def api(package: ModuleType) -> Iterator[str]:
    """The exported functions and classes, and the classes that the functions of `nerfw` return."""
    exported = {name: getattr(package, name) for name in sorted(package.__all__, key=str.lower)}
    defined = {name: value for name, value in exported.items() if definition(value)}
    yield f"Import these from `{package.__name__}`."
    if others := [f"`{name}`" for name in exported if name not in defined]:
        yield f"It also has these constants and aliases: {', '.join(others)}."
    if package is not nerfw:
        shared = [f"[`{name}`](#nerfw{name.lower()})" for name in defined if name in nerfw.__all__]
        yield f"It shares these with `nerfw`: {', '.join(shared)}."
    for name, value in defined.items():
        if package is nerfw or name not in nerfw.__all__:
            yield from entry_of(f"{package.__name__}.{name}", value, defined.values())
    if package is nerfw:
        returned = results_of(defined.values())
        for result in sorted(returned | results_of(returned), key=lambda result: result.__name__):
            yield from entry_of(f"The result {result.__name__}", result, defined.values())


def entry_of(title: str, value: object, documented: Iterable[object]) -> Iterator[str]:
    node = definition(value)
    yield f"### {title}"
    if isinstance(node, ast.FunctionDef):
        yield f"`{signature(node, node.name)}`"
    yield ast.get_docstring(node) or ""
    if isinstance(node, ast.ClassDef):
        if bases := [base for base in value.__bases__ if base in documented]:
            yield f"It extends `{bases[0].__name__}`."
        # What it inherits stands here only if the base has no entry of its own.
        owners = [value, *(base for base in value.__mro__[1:] if definition(base) and not bases)]
        rows = {
            name: [f"`{shown}`", meaning]
            for owner in reversed(owners)
            for name, shown, meaning in members(owner)
            if meaning or not any(hasattr(base, name) for base in bases)
        }
        yield table(["member", "meaning"], rows.values()) if rows else ""


def members(owner: type) -> Iterator[tuple[str, str, str]]:
    """A class's own public fields and methods: each one's name, declaration and docstring."""
    for statement, following in pairwise([*definition(owner).body, None]):
        match statement:
            case ast.FunctionDef("__init__") if not issubclass(owner, nerfw.plugin.Part):
                name, shown = owner.__name__, signature(statement, owner.__name__)
                yield name, shown.removesuffix(" -> None"), ast.get_docstring(statement) or ""
            case ast.FunctionDef(name) if not name.startswith("_"):
                yield name, signature(statement, name), ast.get_docstring(statement) or ""
            case ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]):
                if not name.startswith("_") and name != "model_config":
                    is_text = isinstance(following, ast.Expr)
                    meaning = cleandoc(following.value.value) if is_text else ""
                    yield name, re.sub(r" = [Ff]ield\(.*", "", ast.unparse(statement)), meaning


def signature(function: ast.FunctionDef, name: str) -> str:
    returns = ast.unparse(function.returns).strip("'")
    if any("property" in ast.unparse(decorator) for decorator in function.decorator_list):
        return f"{name}: {returns}"
    arguments = ast.unparse(function.args).removeprefix("self").removeprefix("cls")
    return f"{name}({arguments.removeprefix(', ').replace('=', ' = ')}) -> {returns}"


def results_of(values: Iterable[object]) -> set[type]:
    """The unexported classes that functions return, or that such classes have as fields."""
    found = set()
    for value in values:
        node, names = definition(value), vars(sys.modules[value.__module__])
        if isinstance(node, ast.FunctionDef):
            annotations = [node.returns]
        elif value.__name__ not in nerfw.__all__:
            annotations = [line.annotation for line in node.body if isinstance(line, ast.AnnAssign)]
        else:
            continue
        words = re.findall(r"\w+", " ".join(map(ast.unparse, annotations)))
        found |= {names[word] for word in words if definition(names.get(word))}
    exported = {*nerfw.__all__, *nerfw.plugin.__all__}
    return {result for result in found if result.__name__ not in exported}


def definition(value: object) -> ast.FunctionDef | ast.ClassDef | None:
    """The source of one of nerfw's own functions or classes."""
    if (isclass(value) or isfunction(unwrap(value))) and value.__module__.startswith("nerfw"):
        return definitions_in(value.__module__).get(value.__name__)
    return None


@cache
def definitions_in(module: str) -> dict[str, ast.FunctionDef | ast.ClassDef]:
    body = ast.parse(getsource(sys.modules[module])).body
    return {node.name: node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return (
            "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"
        )

    return "\n".join(map(line, [header, ["---"] * len(header), *rows]))


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
