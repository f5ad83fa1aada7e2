"""One page of your own tables and charts, and of an error analysis."""

from collections.abc import Sequence
from pathlib import Path

from nerfw.data import PathName
from nerfw.evaluation.analysis import Analysis
from nerfw.report.pages import write_page
from nerfw.report.svg import Chart
from nerfw.report.tables import Table


def write_report(path: PathName, title: str, sections: Sequence[Table | Chart | Analysis]) -> None:
    """Tables and charts come first, in order, and then the analysis, if there is one."""
    analyses = [section for section in sections if isinstance(section, Analysis)]
    if len(analyses) > 1:
        raise ValueError("A report holds one analysis at most.")
    results = [section for section in sections if not isinstance(section, Analysis)]
    analysis = analyses[0] if analyses else None
    write_page(Path(path), "report.html", title=title, results=results, analysis=analysis)
