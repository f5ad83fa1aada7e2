"""Wraps, lists, cells and markup. In the marked texts, "‖" stands where a sentence starts."""

import random
import textwrap
from itertools import pairwise

import numpy as np
import pytest

from nerfw.plugin import Break

PROSE = (
    "Mr. Olsen came in with three days of productive cough and pleuritic chest pain. He has type "
    "2 diabetes, chronic kidney disease and an old E. coli infection of the urinary tract. An "
    "X-ray shows drug-induced pneumonitis in the left lower lobe. We stop amiodarone, e.g. for a "
    "month, and give oral prednisolone until the dry cough has gone"
)
TERMS = [
    "gout",
    "chronic obstructive pulmonary disease",
    "type 2 diabetes",
    "iron deficiency",
    "HIV",
]
TERMS += ["diabetes mellitus, type 1", "acute myocardial infarction", "rash", "sore throat"]


def sentences(batch):
    words = batch.layer("word").strings()
    return [words[first:stop] for first, stop in pairwise(batch.sentence_bounds)]


def slices(batch):
    text = batch.documents[0].text
    bounds = pairwise(batch.sentence_bounds)
    return [text[batch.starts[first] : batch.ends[stop - 1]] for first, stop in bounds]


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize(
    "ending",
    [
        *("\n", "\r\n", "\r", "\r\r\n", "\n\n", " \n"),
        *("\\n", "\\r\\n", "\\.br\\", "<br/>", "<br>\n", "_x000D_\n"),
    ],
)
def test_wraps_and_case_change_no_sentence(batch_of, case, ending):
    texts = [case(PROSE + stop) for stop in ("", ".")]
    for text, clean in zip(texts, (sentences(batch_of([text])) for text in texts), strict=True):
        assert len(clean) == 4
        wrapped = [ending.join(textwrap.wrap(text, width)) for width in range(34, 100, 3)]
        assert sentences(batch_of(wrapped)) == clean * len(wrapped)


@pytest.mark.parametrize("case", [str, str.upper, str.capitalize])
@pytest.mark.parametrize(
    ("item", "opening"),
    [
        ("{}\n", Break.LINE),
        ("{}\r\r\n", Break.LINE),
        ("{}<br>", Break.LINE),
        ("- {}\n", Break.ITEM),
        ("•\t{}\n", Break.ITEM),
        ("•{} ", Break.ITEM),
        ("12.- {}\n", Break.ITEM),
        ("(b) {}\n", Break.ITEM),
        ("<li>{}</li>", Break.ITEM),
        ("{}\t", Break.CELL),
        ("{}     ", Break.CELL),
        ("{} | ", Break.CELL),
        ("<td>{}</td>", Break.CELL),
    ],
)
def test_each_item_of_a_list_is_a_sentence(batch_of, case, item, opening):
    chance = random.Random(0)
    for before in 10 * ["", "Problems:\n", textwrap.fill(PROSE, 72) + ".\nProblems:\n"]:
        terms = [case(term) for term in chance.sample(TERMS, chance.randint(4, 7))]
        batch = batch_of([before + "".join(map(item.format, terms))])
        found = dict(zip(slices(batch), batch.breaks, strict=True))
        assert [found.get(term) for term in terms[1:]] == [opening] * len(terms[1:]), terms
        assert terms[0] in found


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", "HE WAS TREATED FOR DEEP VEIN\nTHROMBOSIS AND PULMONARY\nEMBOLISM."),
        ("en", "He was treated for deep vein\n\nthrombosis and pulmonary\n\nembolism."),
        ("en", "Known type\n1 diabetes."),
        ("en", "Known liver\ncirrhosis"),
        ("en", "She has been followed for years for\nCrohn disease."),
        ("en", "No rash. ‖Had a deep vein\nthrombosis last year, with swollen\nlegs."),
        ("en", "Past medical history\n‖asthma as a child."),
        ("en", "Problems: sore throat\n‖gout"),
        ("en", "Problems:\n‖chronic obstructive pulmonary disease\n‖gout."),
        ("en", "Lungs: Clear to auscultation on both sides, with no wheeze\n‖Heart: Regular."),
        ("en", "1. ‖Give the first dose of intravenous\n   iron sucrose today\n‖2. ‖Rest"),
        ("en", "no fever. ‖takes 5 mg b.i.d. for e. coli. ‖seen by dr. lee. ‖HIV test sent."),
        ("en", "Stool grew Staph. aureus today. ‖No fever."),
        ("en", "(R)-ketamine\n‖-5 degrees\n‖2.5 mg\n‖5-FU\n‖> 3 cm"),
        ("en", "Given by Dr.\nLee."),
        ("sv", "Röker sedan ca. 20. ‖Bor ensam."),
        ("es", "VER NUM. 4 DEL INFORME. ‖SIN FIEBRE."),
    ],
)  # fmt: skip
def test_sentences(batch_of, language, marked):
    batch = batch_of([marked.replace("‖", "")], language=language)
    assert slices(batch) == [sentence.strip() for sentence in marked.split("‖")]


def test_breaks_say_what_opens_each_sentence(batch_of):
    batch = batch_of(["Ill. Denies:\n- rash\n\nPulse\t60\nWell", "", "ok " * 10_001])
    names = "NOTE STOP ITEM ITEM PARAGRAPH CELL LINE NOTE STOP"
    assert [Break(number).name for number in batch.breaks] == names.split()


@pytest.mark.parametrize(
    ("text", "words", "last_slice"),
    [
        ("Meds:\\ninsulin\\tdigoxin", "Meds : insulin digoxin", "digoxin"),
        ("S:\\nwell\\nP:\\nrest", "S : well P : rest", "rest"),
        ("Twice:\\\\nrest", "Twice : rest", "rest"),
        ("\\H\\D\\T\\C\\N\\\\X0D\\gout", "D & C gout", "gout"),
        ('<P class="a"><span>di</span>goxin&nbsp;<I>oral</I></P>', "digoxin oral", "oral"),
        ("<style>p {x: y}</style><!-- a -->gout<br />", "gout", "gout"),
        ("gout&lt;br&gt;rash", "gout rash", "rash"),
        ("K &lt; 3 &amp;amp; n&aacute;usea caf&#233;", "K < 3 & náusea café", "caf&#233;"),
        ("n\\u00e1usea_x000D_gout", "náusea gout", "gout"),
        ("<5 mg if a<b and c>d <NAME>", "< 5 mg if a < b and c > d < NAME >", ">"),
        ("D&C; left\\right", "D & C ; left \\ right", "right"),
        ("C:\\new\\table", "C : \\ new \\ table", "table"),
        ("\\\\nas\\tmp x\\rx.pdf", "\\ \\ nas \\ tmp x \\ rx . pdf", "pdf"),
        ("In D:\\Users\\ny.txt\\nrest", "In D : \\ Users \\ ny . txt rest", "rest"),
        ("Takes digo-\r\nxin", "Takes digoxin", "digo-\r\nxin"),
        ("TAKES DIGO-\\nXIN", "TAKES DIGOXIN", "DIGO-\\nXIN"),
        ("Takes digo\u00ad\nxin", "Takes digoxin", "digo\u00ad\nxin"),
        ("Is steroid-\ninduced", "Is steroid - induced", "induced"),
        ("Has graft-\nversus-host", "Has graft - versus - host", "host"),
        ("Knee and knee-\nankle", "Knee and knee - ankle", "ankle"),
        ("Has anti-\nDNA", "Has anti - DNA", "DNA"),
    ],
)
def test_markup_is_space_or_nothing(batch_of, text, words, last_slice):
    batch = batch_of([text])
    assert batch.layer("word").strings() == words.split()
    assert text[batch.starts[-1] : batch.ends[-1]] == last_slice


def test_any_mixture_gives_sound_tokens_whatever_its_neighbours(batch_of):
    pieces = [
        *"\n\n\r\t   .:-|(•)<>&\\#。肺",
        "1",
        "a",
        "Gout",
        "pain ",
        "e.g.",
        "Plan",
        "\\n",
        "-\n",
    ]
    pieces += ["<li>", "<b>", "&amp;", "&#0;", "\uffff", "\u0301", "long words in a line of prose"]
    chance = random.Random(1)
    texts = ["".join(chance.choices(pieces, k=chance.randint(0, 40))) for _ in range(400)]
    batch = batch_of(texts, "section")
    shifts = batch.text_bounds[batch.document_ids]
    edges = np.column_stack([batch.starts + shifts, batch.ends + shifts]).ravel()
    assert (np.diff(edges) >= 0).all() and (batch.starts < batch.ends).all()
    assert (batch.ends + shifts <= batch.text_bounds[batch.document_ids + 1]).all()
    opens_note = np.isin(batch.sentence_bounds[:-1], batch.document_bounds)
    assert ((batch.breaks == Break.NOTE) == opens_note).all()

    def by_note(batch):
        openings = np.zeros(len(batch), int)
        openings[batch.sentence_bounds[:-1]] = batch.breaks
        rows = list(zip(batch.starts, openings, batch.layer("section").strings(), strict=True))
        return [rows[first:stop] for first, stop in pairwise(batch.document_bounds)]

    assert by_note(batch) == by_note(batch_of(texts[::-1], "section"))[::-1]


def test_a_pack_with_only_a_name_splits_chinese(batch_of, tmp_path):
    pack = tmp_path / "zh.toml"
    pack.write_text('name = "Chinese"')
    batch = batch_of(["患者咳嗽。服用aspirin。"], "section", language=pack)
    assert sentences(batch) == [[*"患者咳嗽。"], ["服", "用", "aspirin", "。"]]


@pytest.mark.parametrize(
    ("text", "section"),
    [
        ("FAMILY HISTORY\n\nMother had gout.\n\nTRAVEL\n\nword", ""),
        ("FAMILY HISTORY\nMother had gout.\nTRAVEL\nword", ""),
        ("FAMILY HISTORY\nMother had gout\nTRAVEL: word", ""),
        ("FAMILY HISTORY:\nMOTHER HAD GOUT\nTRAVEL:\nword", ""),
        ("Family history\nMother had gout.\n\nRecent travel\nword", ""),
        ("Family history: gout.\nTravel: word", ""),
        ("Family history: gout. Travel: word", ""),
        ("Family history:\nMother had gout.\nTravel:\nword", ""),
        ("Family history:\nMother had gout.\n\nTravel: word", ""),
        ("Family history:\nnone\n\nTravel:\nword", ""),
        ("FH: gout\nTravel: word", ""),
        ("## Family history\nMother had gout.\n## Travel\nword", ""),
        ("**Family history:** gout\n**Travel:** word", ""),
        ("1. Family history: gout\n2. Travel: word", ""),
        ("PMH:\n- Family history: gout\n- word", "history"),
        ("FAMILY HISTORY\n\nMother: gout\n\nFather: word", "family_history"),
        ("Family history:\n\nMother: gout\n\nFather: word", "family_history"),
        ("FAMILY HISTORY: see below\nMother: word", "family_history"),
        ("Family history:\nMother has these:\n- word", "family_history"),
        ("EXAM:\nHEENT: normal\nLUNGS: word", "examination"),
        ("EXAM\n\nChest\n- Clear.\n\nAbdomen\n- word", "examination"),
        ("ALLERGIES\nPENICILLIN\nLATEX\nword", "allergies"),
        ("Allergies\n\nPenicillin\n\nLatex\n\nword", "allergies"),
        ("Plan:\n1. Allergies\n2. word", "plan"),
        ("seen today.\nallergies\nword", "allergies"),
        ("<h2>Allergies</h2><p>word</p>", "allergies"),
        ("Seen.\\nAllergies:\\nword", "allergies"),
    ],
)
def test_a_section_ends_at_a_header_that_stands_out_as_much(batch_of, text, section):
    assert batch_of([text], "section").layer("section").strings()[-1] == section
