import pytest

from nerfw import NerfwError, configure
from nerfw.recipes import parse_settings


def names(config):
    return [feature.use for feature in config.features]


def test_flags_toml_and_python_build_the_same_config(tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_bytes(
        b'\xef\xbb\xbflanguage = "sv"\r\n[tagger]\r\nc1 = 0.5\r\n'
        b'[[features]]\r\nuse = "word"\r\nwindow = 3\r\n[[features]]\r\nuse = "shape"\r\n'
    )
    settings = parse_settings(["tagger.c1=0.5", "features.word.window = 3"])
    from_flags = configure("sv", features="word, shape", settings=settings)
    features = [{"use": "word", "window": 3}, "shape"]
    assert configure(recipe=recipe) == from_flags
    assert configure("sv", tagger={"use": "crf", "c1": 0.5}, features=features) == from_flags
    assert configure(recipe=from_flags.model_dump(mode="json")) == from_flags
    assert from_flags.tagger.options["engine"] == "factored"


def test_later_layers_win_and_another_component_starts_afresh():
    recipe = {"scheme": {"use": "auto", "tolerance": 0.5}, "tagger": {"c1": 1, "c2": 2}}
    config = configure("en", recipe=recipe, settings={"scheme": "bio", "tagger.c1": 3})
    assert "tolerance" not in config.scheme.options
    assert (config.tagger.options["c1"], config.tagger.options["c2"]) == (3, 2)


def test_a_language_can_be_a_file(tmp_path):
    (tmp_path / "da.toml").write_text('name = "Danish"\n[recipe]\nscheme = "bio"')
    config = configure(tmp_path / "da.toml")
    assert (config.language.code, config.scheme.use) == ("da", "bio")


OFFER = {
    "unlabelled": {"embeddings": {"use": "word2vec", "dim": 7}, "clusters": "brown"},
    "given": {"embeddings": {"features": ["binemb"]}, "clusters": {"features": ["brown"]}},
}


def test_unlabelled_text_adds_representations_unless_flags_choose():
    def chosen(**flags):
        return configure("en", recipe=OFFER, unlabelled=True, **flags)

    plain = names(configure("en", recipe=OFFER))
    assert names(chosen()) == [*plain, "binemb", "brown"]
    assert names(chosen(embeddings="glove")) == [*plain, "binemb"]
    assert names(chosen(features="word,rawemb")) == ["word", "rawemb"]
    assert chosen(features="word,rawemb").embeddings.options["dim"] == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tagger": "cfr"}, "Unknown tagger 'cfr'. Did you mean 'crf'"),
        ({"features": "word,shpe"}, "Did you mean 'shape'"),
        ({"recipe": "nowhere.toml"}, "Unknown recipe"),
        ({"recipe": {"taggers": "crf"}}, "Did you mean 'tagger'"),
        ({"recipe": {"features": {"use": "word"}}}, r"\[\[features\]\]"),
        ({"recipe": {"annotators": "stanza"}}, "must be a table"),
        ({"recipe": {"tagger": 3}}, "takes a name"),
        ({"settings": {"tagger.c3": 1}}, "Unknown option 'c3'.*Valid: c1, c2"),
        ({"settings": {"tagger.c1": -1}}, "Bad value -1 for 'c1'"),
        ({"settings": {"tagger.c1": float("nan")}}, "Bad value nan"),
        ({"settings": {"features.bag.window": 1}}, "Unknown feature of this recipe 'bag'"),
        ({"settings": {"embeddings.dim": 5}}, "no `use`"),
        ({"seed": -1}, "Bad value -1 for 'seed'"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(NerfwError, match=message):
        configure("en", **arguments)


def test_a_malformed_recipe_gives_its_file_and_line(tmp_path):
    (tmp_path / "recipe.toml").write_text("seed = 1\ntagger = crf")
    with pytest.raises(NerfwError, match=r"recipe.toml.*line 2"):
        configure("en", recipe=tmp_path / "recipe.toml")


@pytest.mark.parametrize("tagger", ["crf", "bilstm-crf", "transformer"])
def test_a_taggers_recipe_is_the_same_as_choosing_the_tagger(tagger):
    by_recipe = configure("en", recipe=tagger, unlabelled=True)
    assert by_recipe == configure("en", tagger=tagger, unlabelled=True)


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ('abreviations = ["Dr."]', "Did you mean 'abbreviations'"),
        ('abbreviations = ["Dr"]', "dots"),
    ],
)
def test_a_mistake_in_a_pack_gets_its_fix(tmp_path, line, fix):
    (tmp_path / "de.toml").write_text(f'name = "German"\n[sentences]\n{line}')
    with pytest.raises(NerfwError, match=fix):
        configure(tmp_path / "de.toml")
