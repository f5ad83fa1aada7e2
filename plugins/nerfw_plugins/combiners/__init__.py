"""Ways to make one vector from a word's and its lemma's (Weegar et al. 2019)."""

from nerfw.plugin import Component, hookimpl


@hookimpl
def nerfw_combiners() -> list[Component]:
    home = f"{__name__}.arithmetic"
    return [
        Component("words", "The word's vector alone.", f"{home}:Words"),
        Component("lemmas", "The lemma's vector alone.", f"{home}:Lemmas"),
        Component("concat", "The word's vector, then the lemma's.", f"{home}:Concat"),
        Component("sum", "The word's vector plus the lemma's.", f"{home}:Sum"),
        Component("subtract", "The word's vector minus the lemma's.", f"{home}:Subtract"),
    ]
