"""The command line. A command parses its arguments, calls the Python API and prints."""

import io
import logging
import os
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from nerfw.errors import NerfwError, unknown_name
from nerfw.native.memory import collect_rarely
from nerfw.progress import log


class Commands(click.Group):
    """Each module here without a leading underscore has one `command`, named after the module."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        collect_rarely()
        for stream in sys.stdout, sys.stderr:
            _write_any_character(stream)
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = [module.name for module in iter_modules(__path__)]
        return [name.replace("_", "-") for name in modules if not name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in self.list_commands(ctx):
            ctx.fail(unknown_name("command", cmd_name, self.list_commands(ctx)))
        command: click.Command = import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except NerfwError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # Click ends quietly, as `| head` expects.
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from None


def _write_any_character(stream: object) -> None:
    """Windows gives a redirected stream a code page, in which most characters are errors."""
    if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
        stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: a progress bar swaps the stream to print above itself.
        print(record.getMessage(), file=sys.stderr)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="clinical-nerfw")
def main() -> None:
    """Named entity recognition for clinical text."""
    # Idle BLAS threads would spin beyond --jobs. Code that gains from more asks for them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # These caches would keep a thousand CPU kernels, one for each batch shape, and few recur.
    for cache in "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY":
        os.environ.setdefault(cache, "32")
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")  # `download` converts by itself.
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [_ToStandardError()], False
