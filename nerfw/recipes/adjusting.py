"""Changes the stages of a trained model's config."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from nerfw.config import Choice, Config
from nerfw.errors import ConfigError
from nerfw.recipes.layers import spell_layer
from nerfw.recipes.merging import merge, nest
from nerfw.recipes.resolving import resolve_group
from nerfw.registry import Registry


def adjusted_config(config: Config, settings: Mapping[str, Any], registry: Registry) -> Config:
    """The keys of `settings` are those of `--set`."""
    if others := [key for key in settings if not key.startswith("stages.")]:
        raise ConfigError(
            f"{others[0]} takes effect in training. A trained model takes only stages.NAME and "
            "stages.NAME.OPTION."
        )
    layers = (spell_layer(nest(key, value), registry) for key, value in settings.items())
    table = reduce(merge, layers, config.model_dump(mode="json", include={"stages"}))
    picked = resolve_group("stages", table["stages"], registry, skip_absent=False)
    stages = {name: Choice.model_validate(choice) for name, choice in picked.items()}

    def adds_entities(name: str) -> bool:
        stage = registry.find("stage", stages[name].use).load()
        return bool(stage.adds_entities or stage.helps_tagger)

    # A new stage goes last, unless it adds entities, which the others must see.
    names = [name for name in stages if name in config.stages]
    for name in (name for name in stages if name not in config.stages):
        adding = [position for position, other in enumerate(names, 1) if adds_entities(other)]
        names.insert(max(adding, default=0) if adds_entities(name) else len(names), name)
    return config.model_copy(update={"stages": {name: stages[name] for name in names}})
