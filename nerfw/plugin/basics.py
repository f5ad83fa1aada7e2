"""What the contracts take from the kernel. It is light enough for a hook file."""

from nerfw.component import Component, Options, SchemeOptions, Window, WindowOptions
from nerfw.data import Document, Entity, Fragment, GivenTokens, Slip
from nerfw.entities import CODE_ATTRIBUTES, FLAGS, join_fragments, split_codes
from nerfw.errors import ConfigError, InputError, ModelError, NerfwError, PluginError, unknown_name
from nerfw.hooks import hookimpl
from nerfw.progress import log, progress

__all__ = [
    "CODE_ATTRIBUTES",
    "FLAGS",
    "Component",
    "ConfigError",
    "Document",
    "Entity",
    "Fragment",
    "GivenTokens",
    "InputError",
    "ModelError",
    "NerfwError",
    "Options",
    "PluginError",
    "SchemeOptions",
    "Slip",
    "Window",
    "WindowOptions",
    "hookimpl",
    "join_fragments",
    "log",
    "progress",
    "split_codes",
    "unknown_name",
]
