"""Writes reference.md from the commands and the bundled components. Run `make reference`."""

from collections.abc import Iterable, Iterator, Sequence
from inspect import cleandoc
from pathlib import Path

import click

from nerfw.catalogue import options_of
from nerfw.cli import _input, main
from nerfw.hooks import KINDS, Hooks
from nerfw.registry import Entry, Registry

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """\
# Reference

`make reference` generates this page from the code. `nerfw COMMAND --help` and `nerfw plugins NAME`
show the same for your installation, with its third-party plugins."""
SETTING_OPTIONS = """\
## Components

Set an option in a recipe, or with `--set`: `tagger.c1=0.1`, `features.word.window=3`. A format's
options go in `--format-option` and `--to-option`. A default of `null` means unset."""

Rows = list[Sequence[str]]


def render() -> str:
    return "\n\n".join([INTRODUCTION, *commands(), *components()]) + "\n"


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


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return (
            "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"
        )

    return "\n".join(map(line, [header, ["---"] * len(header), *rows]))


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
