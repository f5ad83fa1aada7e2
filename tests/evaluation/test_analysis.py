"""Every table of the analysis, against one small case worked out below."""

import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.errors import ConfigError
from nerfw.evaluation.analysis import analyze_predictions
from nerfw.evaluation.calibration import Calibration
from nerfw.evaluation.errors import cause_table, example_table
from nerfw.evaluation.report import write_report
from nerfw.pipeline import Pipeline
from nerfw.plugin import Options
from nerfw.plugin.embeddings import Combiner, EmbeddingSource, Vectors
from nerfw.report.charts import bar_chart


def notes(*marked):
    """Documents from text such as `has [gout|Problem|0.9]`."""
    documents = []
    for number, line in enumerate(marked):
        text, entities = "", []
        for plain, inside in re.findall(r"([^[]*)(?:\[(.*?)\])?", line):
            text += plain
            if inside:
                words, label, *score = inside.split("|")
                span = len(text), len(text) + len(words)
                entities.append(Entity(label, (span,), *map(float, score)))
                text += words
        documents.append(Document(str(number), text, entities))
    return documents


# "iron" has two types, and "cold" is both a Problem and a plain word.
TRAIN = notes(
    "has [gout|Problem] and [cold|Problem]",
    "takes [iron|Drug] in cold water",
    "low [iron|Test] and [chest pain|Problem]",
)
GOLD = notes(
    "has [Gout|Problem] and [asthma|Problem]",
    "takes [iron|Drug] in cold water",
    "has [chest pain|Problem] and [cold|Problem]",
    "has [knee pain|Problem] and [rash|Problem]",
)
PREDICTED = notes(
    "has [Gout|Problem|1.0] and [asthma|Problem|0.9]",
    "takes [iron|Test|0.6] in [cold water|Drug|0.2]",
    "has chest [pain|Problem|0.6] and [cold|Problem|0.6]",
    "has [knee|Test|0.2] pain and rash",
)


class Words(Combiner):
    layers = ("word",)

    def combine(self, matrices):
        return matrices[0]


class Given(EmbeddingSource):
    def fit(self, corpus):
        self.keep(["has", "and", "Gout", "iron", "cold", "pain", "chest"], np.eye(7))


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(nerfw.configure("en"), jobs=1)


@pytest.fixture(scope="module")
def analysis(pipeline):
    source = Given(Options(), pipeline)
    source.fit(None)
    vectors = Vectors(Words(Options(), pipeline), {"word": source})
    return analyze_predictions(GOLD, PREDICTED, train=TRAIN, pipeline=pipeline, vectors=vectors)


def columns(table, *names):
    return [tuple(record[name] for name in names) for record in table.records()]


def test_token_table(analysis):
    assert columns(analysis.tokens, "outcome", "distinct words", "OOEV", "OOTV", "AAV") == [
        ("always right", 6, 3, 1, 0),  # has gout and asthma takes in
        ("always wrong", 6, 3, 2, 1),  # iron water chest knee rash pain
        ("mixed", 1, 0, 0, 1),  # cold
    ]


def test_entity_table(analysis):
    assert columns(analysis.entities, "outcome", "entities", "unseen", "ambiguous", "NEA") == [
        ("TP", 3, 1, 0, 1),  # Gout, asthma, cold
        ("FP", 4, 3, 1, 1),  # iron, cold water, pain, knee
        ("FN", 4, 2, 1, 0),  # iron, chest pain, knee pain, rash
    ]
    assert analysis.unseen_share == pytest.approx(1 / 3)


def test_confusion_matrix(analysis):
    assert list(analysis.confusion.columns)[1:] == [row[0] for row in analysis.confusion.rows]
    assert analysis.confusion.rows == [
        ("B-Drug", 0, 0, 0, 0, 1, 0),
        ("I-Drug", 0, 0, 0, 0, 0, 0),
        ("B-Problem", 0, 0, 3, 0, 1, 2),
        ("I-Problem", 0, 0, 1, 0, 0, 1),
        ("B-Test", 0, 0, 0, 0, 0, 0),
        ("O", 1, 1, 0, 0, 0, 8),
    ]


def test_an_entity_split_in_two_has_a_wrong_token(pipeline):
    gold, split = notes("[back pain|Problem]"), notes("[back|Problem] [pain|Problem]")
    tokens = analyze_predictions(gold, split, pipeline=pipeline).tokens
    assert tokens.rows == [("always right", 1), ("always wrong", 1), ("mixed", 0)]


def test_a_nested_token_counts_for_each_type(pipeline):
    outer, inner = Entity("Problem", ((0, 10),)), Entity("Part", ((0, 5),))
    gold = Document("n", "chest pain", [outer, inner])
    analysis = analyze_predictions([gold], [gold.with_entities([outer])], pipeline=pipeline)
    assert analysis.confusion.rows == [
        ("B-Part", 0, 0, 0, 1),
        ("B-Problem", 0, 1, 0, 0),
        ("I-Problem", 0, 0, 1, 0),
        ("O", 0, 0, 0, 0),
    ]
    assert [error.cause for error in analysis.errors] == ["missed"]
    assert analysis.entities is analysis.calibration is None


def test_an_entity_as_long_as_a_whole_note(pipeline):
    gold = notes(f"[{'ok ' * 50_000}asthma|Problem]")
    analysis = analyze_predictions(gold, gold, train=TRAIN, pipeline=pipeline)
    assert analysis.unseen_share == 1


def test_causes_and_examples(analysis):
    assert cause_table(analysis.errors).rows == [
        ("Drug", 1, 0, 0, 0, 1),
        ("Problem", 0, 1, 1, 1, 0),
        ("all", 1, 1, 1, 1, 1),
    ]
    assert example_table(analysis.errors).rows == [
        ("type", 1, "iron [Drug]", "iron [Test]"),
        ("boundary", 1, "chest pain [Problem]", "pain [Problem]"),
        ("boundary and type", 1, "knee pain [Problem]", "knee [Test]"),
        ("missed", 1, "rash [Problem]", None),
        ("spurious", 1, None, "cold water [Drug]"),
    ]


def test_calibration(analysis):
    bins = [(*bin.scores, *bin[1:]) for bin in analysis.calibration.bins]
    expected = [(0.2, 0.3, 2, 0.2, 0), (0.6, 0.7, 3, 0.6, 1 / 3), (0.9, 1, 2, 0.95, 1)]
    np.testing.assert_allclose(bins, expected)
    assert analysis.calibration.ece == pytest.approx((2 * 0.2 + 3 * (0.6 - 1 / 3) + 2 * 0.05) / 7)
    assert Calibration.of([(None, True), (3.5, True)]) is None


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_the_report_holds_every_error_and_chart(analysis, tmp_path):
    analysis.save(tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text())
    assert (page.tags.count("article"), page.tags.count("svg")) == (5, 2)
    assert page.text.count("has knee pain and rash") == 4  # Two errors, gold and found.
    assert "src" not in page.attributes


def test_text_stays_text_in_the_report(pipeline, tmp_path):
    hostile = "\"'></title><script>alert(1)</script><img src=x onerror=alert(1)>"
    gold = Document(hostile, f"{hostile} {hostile}", [Entity(hostile, ((0, 9), (12, 40)))])
    tagged = gold.with_entities([Entity(hostile, ((0, 60),), 0.5)])
    comparison = nerfw.compare({hostile: nerfw.score([gold], [tagged])})
    charts = [comparison.chart(), bar_chart(hostile, {(hostile, hostile): 0.5})]
    analysis = analyze_predictions([gold], [tagged], train=[gold], pipeline=pipeline)
    write_report(tmp_path / "report.html", hostile, [comparison.table(), *charts, analysis])
    page = Page((tmp_path / "report.html").read_text())
    assert page.tags.count("script") == 1
    assert not {"src", "onerror"} & page.attributes
    assert all(hostile in ElementTree.fromstring(chart.svg).itertext() for chart in charts)


def test_a_report_never_replaces_data(analysis, tmp_path):
    with pytest.raises(ConfigError, match=r"ends in \.html"):
        analysis.save(tmp_path / "gold.jsonl")


def test_a_report_cuts_an_entity_that_is_longer_than_its_excerpt(tmp_path):
    inner, outer = nerfw.Entity("A", ((0, 4),)), nerfw.Entity("B", ((0, 299),))
    gold = nerfw.Document("a", "word " * 60, [inner, outer])
    pipeline = Pipeline(nerfw.configure("en"))
    analysis = analyze_predictions([gold], [gold.with_entities([outer])], pipeline=pipeline)
    analysis.save(tmp_path / "report.html")
    assert " …" in (tmp_path / "report.html").read_text("utf-8")
