"""Stages: they work on the entities that the tagger found."""

from nerfw.plugin import Component, hookimpl


@hookimpl(optionalhook=True)
def nerfw_stages() -> list[Component]:
    return []
