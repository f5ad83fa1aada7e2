import pytest

import nerfw
from nerfw import NerfwError, configure
from nerfw.config import SLOT_KINDS
from nerfw.recipes import parse_settings, recipe_text


def names(config):
    return list(config.features)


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


PLAIN = names(configure("en"))
VECTORS = ["unitemb-word", "unitemb-neighbours", "unitemb-bag"]


def with_text(settings=None, **flags):
    return configure("en", unlabelled=True, settings=settings, **flags)


def test_an_entry_is_left_out_unless_its_input_is_given():
    plain, full = configure("en"), with_text()
    assert names(full) == [*PLAIN, *VECTORS] and full.embeddings.use == "svd"
    assert (plain.embeddings, plain.tagger.options["hidden"]) == (None, 0)
    recipe = {"features": {"bag": {"use": "bag", "when": ["attribute.negated", "clusters"]}}}
    assert "bag" not in configure("en", recipe=recipe).features
    assert "bag" in configure("en", recipe=recipe, given=["attribute.negated"]).features


def test_one_feature_is_added_changed_or_removed_alone():
    assert names(with_text({"features.bag": True})) == [*PLAIN, *VECTORS, "bag"]
    assert names(with_text({"features.word": False})) == [*PLAIN[1:], *VECTORS]
    before, after = with_text().features, with_text({"features.unitemb-bag.window": 2}).features
    assert [name for name in before if before[name] != after[name]] == ["unitemb-bag"]
    with pytest.raises(NerfwError, match="unitemb-bag, unitemb-neighbours, unitemb-word"):
        with_text({"features.unitemb.window": 2})


def test_naming_the_default_features_keeps_the_hidden_layer():
    assert with_text(features=PLAIN).tagger == with_text().tagger


def test_naming_clusters_keeps_the_embeddings():
    config = with_text({"clusters": "brown"})
    assert names(config) == [*PLAIN, *VECTORS, "brown"]
    assert config.embeddings == with_text().embeddings


def test_naming_a_scheme_keeps_the_threshold():
    assert with_text({"scheme": "bio"}).scheme.options["min_probability"] == 0.35


def test_a_list_with_a_gazetteer_trains_with_unlabelled_text(corpus, tmp_path):
    (drugs := tmp_path / "drugs.txt").write_text("metformin\nwarfarin\n")
    lists = [{"use": "gazetteer", "path": str(drugs)}] * 2
    model = nerfw.train(corpus[0], "en", features=[*PLAIN, *lists], unlabelled=corpus[0])
    assert names(model.config)[-2:] == ["gazetteer", "gazetteer-2"]
    assert model.pipeline.used_vectors


@pytest.mark.parametrize("tagger", ["crf", "bilstm-crf", "transformer"])
@pytest.mark.parametrize("unlabelled", [False, True])
def test_stating_a_default_changes_nothing(tagger, unlabelled):
    default = configure("en", tagger=tagger, unlabelled=unlabelled)
    slots = [slot for key in SLOT_KINDS for slot in default.slots(key)]
    for slot in slots:
        stated = default.choice(slot).model_dump()
        for settings in ({slot: stated["use"]}, *({f"{slot}.{k}": v} for k, v in stated.items())):
            same = configure("en", tagger=tagger, unlabelled=unlabelled, settings=settings)
            assert same == default and names(same) == names(default), settings


def test_layers_go_base_language_file_flags(tmp_path):
    (pack := tmp_path / "da.toml").write_text(
        'name = "Danish"\n[recipe]\ntagger = { c1 = 1, c2 = 1, iterations = 1 }\n'
        "features.abbreviations = false"
    )
    recipe = {"tagger": {"c1": 2, "c2": 2}}
    config = configure(pack, recipe=recipe, settings={"tagger.c1": 3}, unlabelled=True)
    options = [config.tagger.options[name] for name in ("c1", "c2", "iterations", "hidden")]
    assert options == [3, 2, 1, 128] and "abbreviations" not in config.features
    (tmp_path / "printed.toml").write_text(recipe_text(config), "utf-8")
    assert configure(recipe=tmp_path / "printed.toml") == config


def test_a_printed_recipe_trains_the_same_model(cli, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nerfw.write(corpus[0][:60], "train.jsonl")
    nerfw.write(corpus[0], "notes.jsonl")
    data = "train train.jsonl --unlabelled notes.jsonl --jobs 1"
    flags = "--lang en --seed 3 --set features.shape=false --set features.bag=true"
    (tmp_path / "r.toml").write_text(cli(f"{data} {flags} --dry-run").stdout, "utf-8")
    assert len(list(tmp_path.iterdir())) == 3
    cli(f"{data} {flags} -o by-flags")
    cli(f"{data} --recipe r.toml -o by-recipe")
    assert nerfw.load("by-flags").fingerprint == nerfw.load("by-recipe").fingerprint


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
        ({"settings": {"embeddings.dim": 5}}, "this run leaves out"),
        ({"settings": {"clusters.clusters": 5}}, "no `use`"),
        ({"recipe": {"unlabelled": {"embeddings": "svd"}}}, 'when = "unlabelled"'),
        ({"recipe": {"given": {"embeddings": {}}}}, 'when = "embeddings"'),
        ({"settings": {"features.word.when": "unlabeled"}}, "Did you mean 'unlabelled'"),
        ({"settings": {"features.a/b": "word"}}, "Bad value 'a/b'"),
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
