import tracemalloc

import pytest

import nerfw
from nerfw.errors import ConfigError, InputError
from nerfw.pipeline import Pipeline
from nerfw.teaching import blend, taught_documents
from nerfw_plugins.taggers.chain.dev import hold_back


@pytest.fixture(scope="module")
def teacher(corpus):
    return nerfw.train(corpus[0], "en", jobs=1)


@pytest.fixture(scope="module")
def text(corpus):
    return "\n".join(document.text for document in corpus[0])


def teach(teacher, texts, tokens, labels=None, seed=0):
    student = Pipeline(nerfw.configure("en", seed=seed))
    documents = (nerfw.Document(str(number), text) for number, text in enumerate(texts))
    return taught_documents(teacher, student, labels or teacher.labels, documents, tokens)


def test_a_student_closes_much_of_the_gap(teacher, corpus, text, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    few, test = corpus[0][::10], corpus[1]
    nerfw.write(few, "few.jsonl")
    teacher.save("teacher")
    (tmp_path / "notes.txt").write_text(text, encoding="utf-8")
    line = "train few.jsonl --lang en -o student --teacher teacher --unlabelled notes.txt --jobs 1"
    features = ",".join(choice.use for choice in teacher.config.features.values())
    cli([*line.split(), "--features", features])
    plain, taught, best = (
        nerfw.evaluate(model, test).f1
        for model in (nerfw.train(few, "en", jobs=1), nerfw.load("student"), teacher)
    )
    assert taught - plain > (best - plain) / 3 > 0.05


def test_passages_hold_all_of_a_text_within_the_limit(teacher, text, caplog):
    with caplog.at_level("INFO", "nerfw"):
        passages = teach(teacher, ["", text], 10**6)
    assert len(passages) > 3
    assert sorted(word for each in passages for word in each.text.split()) == sorted(text.split())
    assert "labels all" in caplog.text


def test_a_sample_is_stated_seeded_and_from_the_whole_text(teacher, caplog):
    texts = ["No chest pain today."] * 2000
    numbers, again, other = (
        [int(each.id) for each in teach(teacher, texts, 500, seed=seed)] for seed in (0, 0, 1)
    )
    assert "a random 500 of the text's 10,000 tokens" in caplog.text
    assert numbers == again != other
    assert min(numbers) < 200 < 1800 < max(numbers)


def test_memory_does_not_grow_with_the_text(teacher, text):
    peaks = []
    for copies in 200, 500:
        tracemalloc.start()
        teach(teacher, (f"{text} {number}" for number in range(copies)), 1000)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 100 * len(text)


@pytest.mark.parametrize(("taught", "weight"), [(0, 1), (2, 2), (50, 4)])
def test_gold_weighs_more_beside_much_taught_text(taught, weight):
    gold, other = nerfw.Document("gold", "text"), nerfw.Document("taught", "text")
    weights = [document.weight for document in blend([gold], [other] * taught)]
    assert weights == [weight] + [1] * taught


def test_only_gold_is_held_back(teacher, corpus, text):
    batch = teacher.pipeline.batch(blend(corpus[0][:30], teach(teacher, [text] * 5, 10**6)))
    held = {*hold_back(batch, 0.1, 0)[1].document_ids}
    assert len(held) == 3 and max(held) < 30


def test_a_student_is_as_sure_as_the_gold_warrants():
    """A third of the gold has the other label, but the teacher always gives the commoner one."""
    gold = [
        nerfw.Document(
            str(n), "Has gout now.", [nerfw.Entity.at("Problem" if n % 3 else "Drug", 4, 8)]
        )
        for n in range(600)
    ]
    notes = [nerfw.Document(f"note {n}", "Has gout now.") for n in range(6000)]
    teacher = nerfw.train(gold, "en", jobs=1)
    settings = {"features": ["word"], "embeddings": False, "tagger.held_back": 0.5}
    student = nerfw.train(gold, "en", teacher=teacher, unlabelled=notes, settings=settings, jobs=1)
    assert 0.6 < student.tag("Has gout now.").entities[0].score < 0.85


def test_repeated_gold_is_held_back_whole(corpus):
    batch = Pipeline(nerfw.configure("en")).batch(corpus[0] * 2, [])
    kept, held = ({*side.document_ids % len(corpus[0])} for side in hold_back(batch, 0.1, 0))
    assert held
    assert not kept & held


def test_only_the_training_datas_labels_are_taught(teacher, text):
    taught = teach(teacher, [text], 1000, labels=["Drug"])
    assert {entity.label for each in taught for entity in each.entities} == {"Drug"}


def test_what_would_teach_wrongly_is_refused(teacher, corpus, text):
    with pytest.raises(ConfigError, match="never finds Gene"):
        teach(teacher, [text], 1000, labels=["Drug", "Gene"])
    with pytest.raises(ConfigError, match="language is 'en'"):
        nerfw.train(corpus[0], "sv", teacher=teacher, unlabelled=corpus[1])
    with pytest.raises(ConfigError, match="needs text"):
        nerfw.train(corpus[0], "en", teacher=teacher)
    with pytest.raises(ConfigError, match="1 or more"):
        teach(teacher, [text], 0)
    with pytest.raises(InputError, match="empty"):
        teach(teacher, [" "], 1000)
