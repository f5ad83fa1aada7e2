"""Learning curves: rows that differ only in `data.sample`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import log2

from nerfw.evaluation import EntityScores
from nerfw.evaluation.statistics import Estimate, compare
from nerfw.experiments.summary import SavedRow
from nerfw.report.charts import Measured, curve_chart
from nerfw.report.svg import Chart
from nerfw.report.tables import COUNT, DIFFERENCE, PERCENT, Table

AXIS = "data.sample"
_WORTHWHILE = 0.01


class Curves:
    """F1 by the number of training documents. Each size is tested against the one before."""

    def __init__(self, rows: Mapping[str, SavedRow], mode: str, seed: int) -> None:
        by_size: dict[str, dict[int, Sequence[EntityScores]]] = defaultdict(dict)
        self._entities = {}
        families = {row.family for row in rows.values() if AXIS in row.factors}
        for row in rows.values():
            if AXIS in row.factors and row.description:
                name = _curve_name(row, with_family=len(families) > 1)
                by_size[name][row.description.documents] = row.scores[mode]
                self._entities[name, row.description.documents] = row.description.entities
        self.curves = {
            name: _steps(sizes, seed) for name, sizes in by_size.items() if len(sizes) > 1
        }

    def tables(self) -> list[Table]:
        columns = {"documents": COUNT, "entities": COUNT, "F1": PERCENT, "95% CI": PERCENT}
        columns |= {"gain of the step": DIFFERENCE, "gain 95% CI": DIFFERENCE}
        return [
            Table(
                f"Learning curve of {name}" if name else "Learning curve",
                columns,
                [
                    (
                        size,
                        self._entities[name, size],
                        step.f1,
                        step.interval,
                        step.difference,
                        step.difference_interval,
                    )
                    for size, step in curve.items()
                ],
                _verdict(curve),
            )
            for name, curve in self.curves.items()
        ]

    def charts(self) -> list[Chart]:
        points = {
            name: {size: Measured(step.f1, step.interval) for size, step in curve.items()}
            for name, curve in self.curves.items()
        }
        title = "Learning curve, with 95% intervals"
        return (
            [curve_chart(title, points, "training documents (log scale)", "F1")] if points else []
        )


def _curve_name(row: SavedRow, *, with_family: bool) -> str:
    family, others = row.family if with_family else "", []
    for key, value in row.factors.items():
        if f"{{{key}}}" in family:
            family = family.replace(f"{{{key}}}", "N" if key == AXIS else value)
        elif key != AXIS:
            others.append(f"{key}={value}")
    return ", ".join(filter(None, [family, *others]))


def _steps(by_size: Mapping[int, Sequence[EntityScores]], seed: int) -> dict[int, Estimate]:
    sizes, steps = sorted(by_size), {}
    for number, size in enumerate(sizes):
        pair = {str(key): by_size[key] for key in sizes[max(number - 1, 0) : number + 1]}
        steps[size] = compare(pair, seed=seed).systems[str(size)]
    return steps


def _verdict(curve: Mapping[int, Estimate]) -> str:
    """Curves flatten, so the last step's gain for each doubling bounds that of the next."""
    *_, before, last = curve
    gain, bounds = curve[last].difference, curve[last].difference_interval
    if gain is None or bounds is None:
        return ""
    gain, low, high = (value / log2(last / before) for value in (gain, *bounds))
    found = (
        f"The last step gained {100 * gain:z.1f} [{100 * low:z.1f}, {100 * high:z.1f}] a doubling."
    )
    if high < _WORTHWHILE:
        return f"{found}\nMore annotation of the same kind is unlikely to add a point."
    if low <= 0:
        return f"{found}\nThe scored data is too small to tell whether more annotation would help."
    return (
        f"{found}\nMore annotation should help: another {last:,} documents may add about as much, "
        "or somewhat less."
    )
