"""Writes a new plugin package from the templates beside this file."""

import re
from importlib.util import find_spec
from pathlib import Path

from nerfw.errors import ConfigError

_TEMPLATES = Path(__file__).parent
KINDS = sorted(path.name.partition(".")[0] for path in _TEMPLATES.glob("kinds/*.jinja"))


def new_plugin(folder: Path, kind: str) -> list[Path]:
    """Write a package with one component, named after its folder, and list its files."""
    # Imported here, because `nerfw --help` reads KINDS.
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    name = folder.name
    package = f"nerfw_{name.lower().replace('-', '_')}"
    _check(folder, kind, package)
    source = f"{name}.toml" if kind == "language" else f"{kind}.py"
    templates = {
        "pyproject.toml": "common/pyproject.toml.jinja",
        "README.md": "common/README.md.jinja",
        f"{package}/__init__.py": "common/hooks.py.jinja",
        f"{package}/{source}": f"kinds/{kind}{Path(source).suffix}.jinja",
        f"tests/test_{package}.py": "common/test.py.jinja",
    }
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    camel = re.sub("[-_]", "", name.title())
    for path, template in templates.items():
        text = environment.get_template(template).render(
            name=name, kind=kind, package=package, source=source, Name=camel
        )
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    return [folder / path for path in templates]


def _check(folder: Path, kind: str, package: str) -> None:
    from nerfw.registry import default_registry

    name = folder.name
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise ConfigError(
            f"{name!r} cannot name a package. Use ASCII letters, digits and inner hyphens, "
            "and start with a letter."
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConfigError(f"{folder} exists already. Remove it, or choose another name.")
    if name in default_registry().names(kind):
        owner = default_registry().find(kind, name).distribution
        raise ConfigError(f"{owner} already provides the {kind} {name!r}. Choose another name.")
    if find_spec(package):
        raise ConfigError(f"A package called {package} is installed. Choose another name.")
