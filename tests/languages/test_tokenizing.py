from itertools import pairwise

import pytest

import nerfw


def sentences(batch):
    text = batch.documents[0].text
    bounds = pairwise(batch.sentence_bounds)
    return [text[batch.starts[first] : batch.ends[last - 1]] for first, last in bounds]


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("sv", "EKG:t togs 3:e dagen p.g.a. feber."),
        ("sv", "Fick inj. Fragmin kl. 14 p.g.a. DVT.| Hjärta u.a.| Hem i morgon."),
        ("sv", "Undvik NSAID, t.ex. Ipren och bl.a. Voltaren."),
        ("es", "Dr. Ruiz pauta 2,5 mg p. ej. de noche."),
        ("es", "Enf. de Crohn y Sd. Down, p. ej. AINE.| Toma 5 mg.| ¿Tiene fiebre?| No."),
        ("es", "Ceftriaxona i.v. 2 g (fig. 3).| Sigue por vía i.v.| Mejora."),
        ("en", "Dr. Lee saw E. coli, e.g. UTI vs. STI.| Take 2.5 mg b.i.d.| Stop if ill."),
        ("es", "Lipasa de 165 U/L.| Lo ve el Dr. Luis A. Soto."),
        ("en", "Temp was 38 °C.| Ms. Cole has gout.| -| Rest the foot."),
        ("en", "Smokes: no.| Bed no. 4 is hers."),
        ("en", "Has chest\npain at night.|\nMeds:|\n1.| Aspirin|\n2.| Insulin"),
    ],
)
def test_sentences(batch_of, language, marked):
    batch = batch_of([marked.replace("|", "")], language=language)
    assert sentences(batch) == [sentence.strip() for sentence in marked.split("|")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Gave aspirin81mg", "Gave aspirin 81 mg"),
        ("HLA-B27", "HLA - B 27"),
        ("IgG/IgM", "IgG / IgM"),
        ("2,5 mg y 0.75 g", "2,5 mg y 0.75 g"),
        ("Has \u200b mild asthma", "Has mild asthma"),
        ("hjärt-\u2028svikt", "hjärt - svikt"),
        ("🙂 mild cough", "🙂 mild cough"),
        ("5\u00a0mg", "5 mg"),
        ("", ""),
        ("  ", ""),
    ],
)
@pytest.mark.parametrize("language", ["en", "es", "sv"])
def test_tokens_are_slices_of_the_text(batch_of, language, text, words):
    batch = batch_of([text], language=language)
    slices = [text[start:end] for start, end in zip(batch.starts, batch.ends, strict=True)]
    assert slices == batch.layer("word").strings() == words.split()


def test_a_decomposed_accent_reads_as_the_composed_one(batch_of):
    batch = batch_of(["ulceracio\u0301n"], language="es")
    assert batch.layer("word").strings() == ["ulceración"]
    assert batch.ends.tolist() == [11]


def test_text_without_a_full_stop_is_kept_to_its_end(batch_of):
    words = batch_of(["ok " * 50_000 + "asthma"]).layer("word").strings()
    assert (len(words), words[-1]) == (50_001, "asthma")


@pytest.mark.parametrize("language", nerfw.default_registry().names("language"))
def test_every_header_of_a_pack_opens_its_own_section(batch_of, language):
    sections = nerfw.configure(language).language.sections
    headers = [(header, kind) for kind, headers in sections.items() for header in headers]
    batch = batch_of([f"{header}:" for header, _ in headers], "section", language=language)
    found = batch.layer("section").strings()
    assert [found[first] for first in batch.document_bounds[:-1]] == [kind for _, kind in headers]
