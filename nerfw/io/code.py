"""Hashes a component's source: a plugin in the making changes more often than its version."""

import ast
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from nerfw.io.cache import digest_of

_INSTALLED = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]


def digest_of_code(target: Any) -> str:
    """Of the target's module, and of its helpers: what it imports, directly or not.

    Other installed packages and nerfw itself are known by their versions. A notebook has no module
    to read, but Python keeps the source of its functions.
    """
    members = [inspect.unwrap(member) for member in vars(target).values() if callable(member)]
    functions = list(filter(inspect.isfunction, members))
    wrapped = [cell.cell_contents for outer in functions for cell in outer.__closure__ or ()]
    functions += filter(inspect.isfunction, wrapped)
    sources, home = [], getattr(target, "__module__", "")
    waiting = [home, *(base.__module__ for base in getattr(target, "__mro__", ()))]
    for function in functions:
        with suppress(OSError):
            sources.append(inspect.getsource(function))
        used = (function.__globals__.get(name) for name in function.__code__.co_names)
        waiting += [
            module.__name__ for module in map(inspect.getmodule, filter(_is_code, used)) if module
        ]
    files: dict[str, bytes] = {}
    while waiting:
        if (name := waiting.pop()) not in files and (file := _file_of(name, home)):
            files[name] = file.read_bytes()
            package = name if file.stem == "__init__" else name.rpartition(".")[0]
            waiting += _imports(files[name], package)
    return digest_of([sources, sorted({*files.values()})])


def _is_code(value: object) -> bool:
    return inspect.ismodule(value) or inspect.isfunction(value) or inspect.isclass(value)


def _file_of(module: str, home: str) -> Path | None:
    """A module's source, if it counts."""
    top = module.partition(".")[0]
    if top in ("", "nerfw", *sys.stdlib_module_names) or not (file := _find(module)):
        return None
    is_library = top != home.partition(".")[0] and any(map(file.is_relative_to, _INSTALLED))
    return file if file.suffix == ".py" and file.is_file() and not is_library else None


def _find(module: str) -> Path | None:
    """Unlike `find_spec`, this does not import the packages above the module."""
    package, _, name = module.rpartition(".")
    if module in sys.modules:
        origin = getattr(sys.modules[module], "__file__", None)
    elif not package:
        origin = spec.origin if (spec := find_spec(module)) else None
    elif (above := _find(package)) and above.stem == "__init__":
        inner = above.with_name(name) / "__init__.py"
        return inner if inner.is_file() else above.with_name(f"{name}.py")
    else:
        return None
    return Path(origin) if origin else None


def _imports(source: bytes, package: str) -> Iterator[str]:
    """Each name that may be a module, also of imports inside functions."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
