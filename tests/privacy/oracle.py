"""Invented people, and a search for them in files that uses none of nerfw's own code."""

import io
import zipfile
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

MASK = 2**64 - 1
NAMESPACES = range(10)


class Person(NamedTuple):
    first: str
    last: str
    number: str


def invented(count, seed):
    random = Random(seed)

    def name():
        pairs = (random.choice("bdfgjkmnprstvz") + random.choice("aeiouy") for _ in range(4))
        return "".join(pairs).capitalize()

    return [Person(name(), name(), str(random.randrange(10**8, 10**9))) for _ in range(count)]


def planted(document, person, random):
    """The document with 5 to 20 more sentences that name the person, each next to an entity."""
    text, entities = document.text, list(document.entities)
    models = [entity for entity in entities if len(entity.fragments) == 1]
    for _ in range(random.randint(5, 20)):
        text += (
            f"\n{random.choice(['Seen', 'Called', 'For'])} {' '.join(random.sample(person, 3))} "
        )
        if models:
            model = random.choice(models)
            entities.append(model.at(model.label, len(text), len(text) + len(model.text)))
            text += model.text
        text += "."
    return type(document)(document.id, text, entities, document.meta)


def mix(hashed, other):
    hashed = ((hashed ^ hashed >> 29) * 0xBF58476D1CE4E5B9 + other + 1) & MASK
    hashed = ((hashed ^ hashed >> 32) * 0x94D049BB133111EB) & MASK
    return hashed ^ hashed >> 31


def hash_of(text, kind=0):
    for character in text:
        kind = mix(kind, ord(character))
    return kind


def whole_guesses(person):
    """Hashes that only this person's words give: words, pairs and the words of long forms."""
    words = [hash_of(word.lower()) for word in person]
    others = [*words, *map(hash_of, [".", "seen", "called", "for"])]
    pairs = [pair for word in words for other in others for pair in [(word, other), (other, word)]]
    long_forms = [f"{kind} {word.lower()}" for word in person for kind in ("has", "first", "last")]
    return [
        *words,
        *map(hash_of, [*person, *long_forms]),
        *(mix(mix(run, left), right) for left, right in pairs for run in (0, 1)),
    ]


def partial_guesses(person):
    """Hashes of affixes and runs of three to five characters."""
    return [
        hashed
        for word in map(str.lower, person)
        for size in (3, 4, 5)
        for hashed in [
            hash_of(word[:size], 1),
            hash_of(word[-size:], 2),
            *(hash_of(word[start : start + size]) for start in range(len(word) - size + 1)),
        ]
    ]


class Haystack:
    """Every byte of every file under some paths, with archives opened."""

    def __init__(self, *paths):
        files = [file for path in map(Path, paths) for file in (path, *path.rglob("*"))]
        self.contents = [file.read_bytes() for file in files if file.is_file()]
        assert self.contents
        for content in self.contents:
            if content.startswith(b"PK\3\4"):
                with zipfile.ZipFile(io.BytesIO(content)) as archive:
                    self.contents += map(archive.read, archive.namelist())
        self.text = b"\0".join(self.contents).lower()

    def readable(self, people):
        """The people of whom some word stands in the files as text."""
        return [who for who in people if any(word.lower().encode() in self.text for word in who)]

    def hits(self, people, guesses):
        """For each person, the share of the guesses that stand anywhere, in some namespace."""
        hashes = np.array([guesses(person) for person in people], np.uint64)
        wanted = np.stack([hashes, *(mix(hashes, space) for space in NAMESPACES)])
        low_bits, found = np.zeros(1 << 24, bool), [np.zeros(0, np.uint64)]
        low_bits[wanted & 0xFFFFFF] = True
        for content in self.contents:
            for shift in range(min(8, len(content))):
                numbers = np.frombuffer(content, np.uint64, (len(content) - shift) // 8, shift)
                found.append(numbers[low_bits[numbers & 0xFFFFFF]])
        return np.isin(wanted, np.concatenate(found)).any(axis=0).mean(axis=1)

    def exposed(self, people):
        """How many of the people can be read or confirmed."""
        readable, hits = self.readable(people), self.hits(people, whole_guesses)
        return int(sum(who in readable or hit for who, hit in zip(people, hits > 0, strict=True)))

    def advantage(self, people, decoys):
        """The chance that a person has more pieces in the files than a decoy. 0.5 is a guess."""
        real, fake = (self.hits(group, partial_guesses) for group in (people, decoys))
        return float(np.mean(np.sign(real[:, None] - fake) + 1) / 2)
