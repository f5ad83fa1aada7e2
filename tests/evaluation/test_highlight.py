import random
from html.parser import HTMLParser

import click

from nerfw import Document, Entity
from nerfw.highlight import to_html, to_terminal


class Page(HTMLParser):
    """The text of a page, and the titles of the marks over each of its characters."""

    def __init__(self, html):
        super().__init__()
        self.text, self.marks, self.open, self.tags, self.labels = "", [], [], set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "mark":
            self.open.append(dict(attributes)["title"].partition(":")[0])
        if tag == "small":
            self.labels.append(dict(attributes)["data-label"])

    def handle_endtag(self, tag):
        if tag == "mark":
            self.open.pop()

    def handle_data(self, data):
        self.text += data
        self.marks += [sorted(self.open)] * len(data)


def test_every_character_is_under_exactly_its_entities():
    rng = random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices("ab<&\"'>", k=15))
        offsets = [
            sorted(rng.sample(range(16), rng.choice([2, 4]))) for _ in range(rng.randrange(6))
        ]
        entities = [
            Entity(f'<b x="{n}', tuple(zip(each[::2], each[1::2], strict=True)))
            for n, each in enumerate(offsets)
        ]
        page = Page(to_html(Document("n", text, entities)))
        assert (page.text, page.open) == (text, [])
        assert page.tags <= {"div", "mark", "small"}
        assert len(page.labels) == sum(len(entity.fragments) for entity in entities)
        assert page.marks == [
            [e.label for e in entities if any(a <= offset < b for a, b in e.fragments)]
            for offset in range(15)
        ]


KNEE = Document(
    "n",
    "Knee is swollen.\x1b[2J",
    [Entity("Problem", ((0, 4), (8, 15)), 0.934), Entity("Part", ((0, 4),))],
)


def test_notebooks_number_the_pieces_of_an_entity():
    assert Page(KNEE._repr_html_()).labels == ["Problem #1", "Part", "Problem #1"]


def test_the_terminal_lists_entities_and_obeys_no_note():
    assert "\x1b[2J" not in to_terminal(KNEE)
    assert click.unstyle(to_terminal(KNEE)).splitlines() == [
        "Knee is swollen. [2J",
        "  Problem  0-4,8-15  0.93  Knee … swollen",
        "  Part     0-4       Knee",
    ]
