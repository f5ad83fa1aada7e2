"""Features from word vectors and word clusters (Wu et al. 2015, Guo et al. 2014)."""

from pydantic import Field, PositiveFloat, PositiveInt

from nerfw.plugin import Component, WindowOptions, hookimpl


class RawOptions(WindowOptions):
    """The options of `rawemb`."""

    scale: PositiveFloat = 1.0
    """Multiplies the vectors. A larger scale is regularised less."""


class UnitOptions(RawOptions):
    """The options of `unitemb`."""

    bag: bool = False
    """Give the sum of the window's vectors on each side, in place of each token's own."""


class ProtoOptions(WindowOptions):
    """The options of `protoemb`."""

    prototypes: PositiveInt = 40
    """How many prototype words each tag gets."""
    threshold: float = Field(0.5, ge=0, lt=1)
    """A word has every prototype whose cosine with it is above this."""


class KMeansOptions(WindowOptions):
    """The options of `kmeans`."""

    sizes: list[PositiveInt] = Field([50, 200, 1000], min_length=1)
    """The number of clusters in each clustering."""


class PrefixOptions(WindowOptions):
    """The options of `brown`."""

    prefixes: list[PositiveInt] = Field([2, 4, 6, 8, 10, 12, 14, 16])
    """Lengths of the path's prefixes that are features, beside the whole path."""


@hookimpl
def nerfw_features() -> list[Component]:
    return [
        Component(
            "rawemb",
            "Each dimension of a word's vector, as a real value.",
            f"{__name__}.vectors:RawEmb",
            RawOptions,
        ),
        Component(
            "unitemb",
            "A word's vector, at length 1, so that one scale suits every source.",
            f"{__name__}.vectors:UnitEmb",
            UnitOptions,
        ),
        Component(
            "binemb",
            "The dimensions in which a word's vector is notably high or low.",
            f"{__name__}.vectors:BinEmb",
            WindowOptions,
        ),
        Component(
            "protoemb",
            "The words, typical of some tag, that a word's vector is close to.",
            f"{__name__}.prototypes:ProtoEmb",
            ProtoOptions,
        ),
        Component(
            "kmeans",
            "A word's cluster in several k-means clusterings of the vectors.",
            f"{__name__}.kmeans:KMeans",
            KMeansOptions,
        ),
        Component(
            "brown",
            "A word's path in the tree of clusters, and its prefixes.",
            f"{__name__}.paths:PathPrefixes",
            PrefixOptions,
        ),
        Component(
            "brown-pairs",
            "Pairs of cluster paths among a token and its two neighbours.",
            f"{__name__}.paths:PathPairs",
        ),
    ]
