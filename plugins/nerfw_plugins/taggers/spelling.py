"""What a network reads beside the word vectors, where the recipe's features are a CRF's."""

from typing import Any

from nerfw.plugin.features import ValueFeatures
from nerfw.plugin.part import Context

VECTOR_SIZE = 0.5
"""Word vectors are scaled to this root mean square, which is about that of the other inputs."""


def spelling_features(context: Context) -> list[ValueFeatures[Any]]:
    """The features of single values that have a window, but for those made of the vectors.

    Finer ones, such as n-grams, only let a network learn the training data by heart.
    """
    values = (each for each in context.features if isinstance(each, ValueFeatures))
    return [each for each in values if len(each.places) > 1 and not each.from_vectors]
