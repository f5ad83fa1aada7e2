"""Whether an entity is flat, nested or discontinuous."""

from collections.abc import Iterable

from nerfw.data import Entity
from nerfw.entities import EntityKey

SHAPES = ("flat", "inner", "outer", "discontinuous")


def shapes_of(entities: Iterable[Entity]) -> dict[EntityKey, str]:
    """The one shape of each of a document's entities.

    `discontinuous` has several fragments. Of the rest, `inner` lies within another entity or has
    the same span, `outer` overlaps others without lying in any, and `flat` touches none.
    """
    shapes = dict.fromkeys((entity.key for entity in entities), "flat")
    fragments = sorted((start, -end, key) for key in shapes for start, end in key[0])
    reach = 0
    for number, (start, negated_end, key) in enumerate(fragments, 1):
        end = -negated_end
        following = fragments[number][:2] if number < len(fragments) else (end, 0)
        if len(key[0]) > 1:
            shapes[key] = "discontinuous"
        elif end <= reach or following == (start, negated_end):
            shapes[key] = "inner"
        elif start < reach or following[0] < end:
            shapes[key] = "outer"
        reach = max(reach, end)
    return shapes
