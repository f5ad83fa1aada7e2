import pytest

from nerfw import Document, Entity, NerfwError


def test_a_document_sorts_and_joins_fragments_and_fills_in_the_text():
    entities = [Entity("A", ((8, 15), (0, 4))), Entity("A", ((0, 4), (5, 7)))]
    apart, joined = Document("n", "Knee\nis swollen.", entities).entities
    assert (apart.fragments, apart.text) == (((0, 4), (8, 15)), "Knee swollen")
    assert (joined.fragments, joined.text) == (((0, 7),), "Knee\nis")


def test_equality_ignores_the_text():
    placed = Document("n", "gout", [bare := Entity("A", ((0, 4),))]).entities[0]
    assert (placed == bare, placed != bare, len({placed, bare})) == (True, False, 1)
    assert placed != Entity("B", ((0, 4),))


@pytest.mark.parametrize("fragments", [(), ((2, 2),), ((3, 1),), ((-1, 2),), ((0, 5),)])
def test_impossible_offsets_are_refused(fragments):
    with pytest.raises(NerfwError, match="Correct its offsets"):
        Document("n", "gout", [Entity("A", fragments)])


@pytest.mark.parametrize("fragments", [((1, 5),), ((4, 9),), ((-4, 8),)])
def test_offsets_must_cover_the_text_that_an_entity_states(fragments):
    with pytest.raises(NerfwError, match="Correct its offsets"):
        Document("n", "Has gout", [Entity("A", fragments, text="gout")])


@pytest.mark.parametrize(
    ("concept", "codes"),
    [("D1 | OMIM:2", ["D1", "OMIM:2"]), (6809, ["6809"]), ("-1|D1", ["D1"]), ("", []), (None, [])],
)
def test_an_entitys_codes(concept, codes):
    assert Entity.at("A", 0, 1, concept=concept).codes == codes
