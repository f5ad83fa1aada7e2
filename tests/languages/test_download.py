from pathlib import Path

import nerfw
import nerfw_languages
from nerfw.downloads import download
from nerfw.plugin import Component
from nerfw.plugin.resources import LanguageResourceOptions


def test_a_language_fetches_only_the_resources_that_depend_on_it(tmp_path):
    registry = nerfw.Registry()
    registry.add_plugin(nerfw_languages)
    lexicon = Component("lexicon", "", lambda given: Path(given.language), LanguageResourceOptions)
    registry.register("resource", lexicon)
    registry.register("resource", Component("encoder", "", lambda given: Path("encoder")))
    pack = tmp_path / "ward.toml"
    pack.write_text('name = "Ward German"\ncode = "de"')

    assert download("es", registry=registry) == [Path("es")]
    assert download(str(pack), registry=registry) == [Path("de")]
    assert download("encoder", registry=registry) == [Path("encoder")]
