"""Stages: they work on the entities that the tagger found."""

from nerfw.plugin import Component, hookimpl
from nerfw_plugins.stages.attributes import ATTRIBUTES
from nerfw_plugins.stages.context import CONTEXT
from nerfw_plugins.stages.coordination import COORDINATION
from nerfw_plugins.stages.linker import LINKER


@hookimpl
def nerfw_stages() -> list[Component]:
    return [COORDINATION, CONTEXT, ATTRIBUTES, LINKER]
