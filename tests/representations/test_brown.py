from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array

import nerfw
from nerfw import Document
from nerfw.errors import InputError
from nerfw_plugins.clusterers.brown import greedy_merges


def information(groups, bigrams, counts):
    """Mutual information among the words that have entered, straight from its definition."""
    members = np.array([np.isin(np.arange(len(counts)), group) for group in groups], float)
    joint = members @ bigrams @ members.T / bigrams.sum()
    alone = members @ counts / counts.sum()
    seen = joint > 0
    return np.sum(joint[seen] * np.log(joint[seen] / np.outer(alone, alone)[seen]))


@pytest.mark.parametrize(("seed", "scale"), [(0, 1), (1, 1), (2, 100_000)])
@pytest.mark.parametrize("clusters", [2, 7, 18])
def test_every_merge_is_the_one_that_a_brute_force_search_finds(seed, scale, clusters):
    random, size = np.random.default_rng(seed), 18
    bigrams = scale * random.integers(1, 9, (size, size)) * (random.random((size, size)) < 0.3)
    counts = bigrams.sum(axis=1) + 1
    groups = {word: [word] for word in range(clusters)}
    for word, (kept, joined) in enumerate(
        greedy_merges(csr_array(bigrams), counts, clusters), clusters
    ):
        if word < size:
            groups[word] = [word]
        left = {
            frozenset(pair): information(
                [groups[pair[0]] + groups[pair[1]], *(groups[n] for n in groups if n not in pair)],
                bigrams,
                counts,
            )
            for pair in combinations(groups, 2)
        }
        assert left[frozenset((kept, joined))] == pytest.approx(max(left.values()), abs=1e-10)
        groups[kept] += groups.pop(joined)
    assert [sorted(group) for group in groups.values()] == [list(range(size))]


def test_like_words_share_a_path_and_no_path_begins_another(notes, kinds):
    clusters = nerfw.cluster(notes, "en", clusters=20)
    drugs, problems = (set(clusters.lookup(words)) for words in kinds.values())
    assert not drugs & problems
    assert len(clusters.paths) == 20
    assert sum(2.0 ** -len(path) for path in clusters.paths) == 1
    assert not any(b.startswith(a) for a, b in combinations(sorted(clusters.paths), 2))
    assert clusters.lookup(["ASPIRIN", "unseen"]).tolist() == [*clusters.lookup(["aspirin"]), -1]


def test_a_paths_file_reads_back_however_it_was_saved(notes, tmp_path):
    trained, file = nerfw.cluster(notes, "en"), tmp_path / "paths"
    trained.save(file)
    original = file.read_bytes()
    file.write_bytes(b"\xef\xbb\xbf" + original.replace(b"\n", b"\r\n") + b"\r\n")
    nerfw.cluster([], "en", method="paths", path=str(file)).save(file)
    assert file.read_bytes() == original


def test_a_bad_paths_line_is_named(tmp_path):
    (tmp_path / "paths").write_text("01\tfever\t3\ncough\t10\t2\n")
    with pytest.raises(InputError, match="paths, line 2"):
        nerfw.cluster([], "en", method="paths", path=str(tmp_path / "paths"))


@pytest.mark.parametrize(("text", "message"), [(" \n", "is empty"), ("a b c", "too short")])
def test_too_little_text_is_a_clear_error(text, message):
    with pytest.raises(InputError, match=message):
        nerfw.cluster([Document("1", text)], "en")
