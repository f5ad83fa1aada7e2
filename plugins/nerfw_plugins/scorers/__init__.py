"""Rules for matching predictions with the gold."""

from nerfw.plugin import Component, hookimpl

_SCORERS = [
    ("strict", "Same fragments and same type", "exact:strict"),
    ("span-relaxed", "Overlapping text and same type, one-to-one", "relaxed:span"),
    ("type-relaxed", "Same fragments and any type, one-to-one", "relaxed:label"),
    ("both-relaxed", "Overlapping text and any type, one-to-one", "relaxed:both"),
    ("i2b2-exact", "i2b2 2010: same span and type, and repeats count", "exact:i2b2"),
    ("semeval-strict", "SemEval-2014 Task 7: same fragments, any type", "exact:semeval"),
    ("semeval-relaxed", "SemEval-2014 Task 7: any overlap, not one-to-one", "relaxed:semeval"),
]


@hookimpl
def nerfw_scorers() -> list[Component]:
    return [Component(name, summary, f"{__name__}.{target}") for name, summary, target in _SCORERS]
