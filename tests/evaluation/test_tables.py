import csv
import io

from nerfw.report.tables import COUNT, DIFFERENCE, PERCENT, TEXT, Table

TABLE = Table(
    "Gains & losses",
    {"system": TEXT, "CI": PERCENT, "gain": DIFFERENCE, "n": COUNT},
    [("a_b", (0.5, 0.75), None, 1200), ("+ Brown", (0.25, 1.0), -0.0125, 3)],
    "In %.",
)
HOSTILE = r'=1+1;"x"|<script>\input{f}$' + "\n\x1b[2J[a](b)"


def test_text():
    assert str(TABLE).splitlines() == [
        "Gains & losses",
        "system              CI  gain      n",
        "-------  -------------  ----  -----",
        "a_b       [50.0, 75.0]        1,200",
        "+ Brown  [25.0, 100.0]  -1.2      3",
        "In %.",
    ]


def test_markdown():
    assert TABLE.render("markdown").splitlines()[2:6] == [
        "| system  |            CI | gain |     n |",
        "| ------- | ------------: | ---: | ----: |",
        "| a\\_b    |  [50.0, 75.0] |      | 1,200 |",
        "| + Brown | [25.0, 100.0] | -1.2 |     3 |",
    ]


def test_csv_keeps_numbers_as_numbers():
    assert list(csv.reader(io.StringIO(TABLE.render("csv")))) == [
        ["system", "CI low", "CI high", "gain", "n", "table"],
        ["a_b", "0.5", "0.75", "", "1200", "Gains & losses"],
        ["'+ Brown", "0.25", "1.0", "-0.0125", "3", "Gains & losses"],
    ]


def test_latex():
    latex = TABLE.render("latex")
    assert r"\caption{Gains \& losses. In \%.}" in latex
    assert r"\begin{tabular}{lrrr}" in latex
    assert r"a\_b & [50.0, 75.0] &  & 1,200 \\" in latex
    assert r"{}[50.0, 75.0] \\" in Table("", {"CI": PERCENT}, [[(0.5, 0.75)]]).render("latex")


def test_a_wide_latex_table_comes_in_blocks():
    columns = {"system": TEXT} | {f"interval {number}": PERCENT for number in range(6)}
    latex = Table("", columns, [("a long name of a system", *[(0.5, 0.75)] * 6)]).render("latex")
    assert latex.count(r"\begin{tabular}{lrrr}") == latex.count("a long name") == 2
    assert latex.count("[50.0, 75.0]") == 6


def test_text_stays_text():
    table = Table(HOSTILE, {HOSTILE: TEXT}, [(HOSTILE,)], HOSTILE)
    assert "\x1b" not in table.render("text")
    assert "<script" not in table.render("html")
    inert = f"'{HOSTILE}"
    assert list(csv.reader(io.StringIO(table.render("csv")))) == [[inert, "table"], [inert, inert]]
    latex = r"\textbar{}\textless{}script\textgreater{}\textbackslash{}input\{f\}\$ [2J[a](b)"
    assert table.render("latex").count(latex) == 4
    assert table.render("markdown").count(r"\|\<script\>\\input{f}\$ \[2J\[a\](b)") == 4
