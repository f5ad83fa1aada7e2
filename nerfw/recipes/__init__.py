"""Recipes: reading their layers, the one rule that merges them, and the config that results."""

from nerfw.recipes.layers import parse_settings, read_recipe, spell_layer, toml_file
from nerfw.recipes.merging import Recipe, merge, nest
from nerfw.recipes.printing import recipe_text
from nerfw.recipes.resolving import configure, resolve

__all__ = [
    "Recipe",
    "configure",
    "merge",
    "nest",
    "parse_settings",
    "read_recipe",
    "recipe_text",
    "resolve",
    "spell_layer",
    "toml_file",
]
