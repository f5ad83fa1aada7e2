"""Finds components by kind and name, from installed plugins or by direct registration."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import Distribution, EntryPoint, entry_points
from importlib.util import find_spec
from typing import Any

import pluggy

from nerfw.component import Component
from nerfw.errors import ConfigError, PluginError, unknown_name
from nerfw.hooks import KINDS, Hooks
from nerfw.progress import log


@dataclass(frozen=True)
class Entry:
    """A component and where it came from."""

    kind: str
    component: Component
    origin: Distribution | None = None

    @cached_property
    def distribution(self) -> str:
        return self.origin.name if self.origin else "(registered in Python)"

    @property
    def title(self) -> str:
        return f"{self.kind} {self.component.name!r}"

    def missing_modules(self) -> list[str]:
        return [name for name in self.component.requires if not find_spec(name.partition(".")[0])]

    def check_installed(self) -> None:
        if missing := self.missing_modules():
            extra = self.component.extra
            fix = (
                f"In a checkout of {self.distribution}, run: pip install '.[{extra}]'"
                if extra
                else "Install it with pip."
            )
            raise PluginError(f"The {self.title} needs {', '.join(missing)}. {fix}")

    def options(self, values: Mapping[str, Any]) -> Any:
        return self.component.options.parse(values, self.title)

    def load(self) -> Any:
        self.check_installed()
        try:
            return self.component.load()
        except Exception as error:
            raise PluginError(
                f"The {self.title} of {self.distribution} is broken: {error}. Reinstall it."
            ) from error


class Registry:
    """The components of every kind. `discover` fills one from the installed plugins."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager("nerfw")
        self._manager.add_hookspecs(Hooks)
        self._entries: dict[str, dict[str, list[Entry]]] = {kind: {} for kind in KINDS}
        self.broken: dict[str, str] = {}
        """Why each plugin that could not be loaded failed."""

    @classmethod
    def discover(cls) -> "Registry":
        """A registry of every installed plugin."""
        registry = cls()
        for entry_point in entry_points(group="nerfw"):
            registry._add_entry_point(entry_point)
        return registry

    def register(self, kind: str, component: Component) -> None:
        """Add one component. Registering a name again replaces it, as rerunning a cell should."""
        entries = self._of_kind(kind).setdefault(component.name, [])
        entries[:] = [*(entry for entry in entries if entry.origin), Entry(kind, component)]

    def add_plugin(self, plugin: object, origin: Distribution | None = None) -> None:
        """Add all the components of a module or object that implements hooks."""
        self._manager.register(plugin)
        try:
            self._manager.check_pending()
            found = [
                (component.name, Entry(kind, component, origin))
                for kind in KINDS
                for components in getattr(self._manager.hook, f"nerfw_{kind}s")()
                for component in components
            ]
        finally:
            # Plugins are asked one at a time, so each component's owner is known.
            self._manager.unregister(plugin)
        for name, entry in found:
            self._entries[entry.kind].setdefault(name, []).append(entry)

    def names(self, kind: str) -> list[str]:
        """The names of a kind's components, sorted. A kind is a hook's name in the singular."""
        return sorted(self._of_kind(kind))

    def entries(self, kind: str) -> list[Entry]:
        """A kind's components, each with the package that provides it."""
        return [entry for name in self.names(kind) for entry in self._entries[kind][name]]

    def find(self, kind: str, name: str) -> Entry:
        """The component of this kind and name. Raise if there is none, or more than one."""
        entries = self._of_kind(kind).get(name)
        if not entries:
            raise ConfigError(unknown_name(kind, name, self.names(kind)))
        if len(entries) > 1:
            owners = " and ".join(entry.distribution for entry in entries)
            raise PluginError(f"{owners} both provide the {entries[0].title}. Remove one.")
        return entries[0]

    def default(self, kind: str, use: str) -> str:
        """The name of the one component whose `default_for` is this use."""
        components = (entry.component for entry in self.entries(kind))
        names = sorted({component.name for component in components if component.default_for == use})
        if len(names) != 1:
            choices = ", ".join(names or self.names(kind)) or "none is installed"
            raise ConfigError(f"No single {kind} is the default for {use!r}. Name one: {choices}.")
        return names[0]

    def _of_kind(self, kind: str) -> dict[str, list[Entry]]:
        if kind not in self._entries:
            raise ConfigError(unknown_name("kind of component", kind, KINDS))
        return self._entries[kind]

    def _add_entry_point(self, entry_point: EntryPoint) -> None:
        try:
            self.add_plugin(entry_point.load(), entry_point.dist)
        except (Exception, SystemExit) as error:  # Someone else's code must not stop the rest.
            owner = entry_point.dist.name if entry_point.dist else entry_point.value
            name = f"{entry_point.name} ({owner})"
            self.broken[name] = f"{type(error).__name__}: {error}"
            log.warning("The plugin %s is broken and was skipped: %s", name, self.broken[name])


@cache
def default_registry() -> Registry:
    """The registry that is used wherever none is passed."""
    return Registry.discover()


def portable(registry: Registry | None) -> Registry | None:
    """The registry to send to other processes. They find the installed plugins for themselves."""
    return None if registry is default_registry() else registry
