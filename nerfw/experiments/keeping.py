"""Running only some rows leaves the others of a finished study in its table."""

from msgspec.structs import replace

from nerfw.errors import ConfigError
from nerfw.experiments.plan import Plan
from nerfw.experiments.summary import StudySummary


def rows_to_keep(plan: Plan, earlier: StudySummary) -> list[str]:
    """Raise before any work if they could not stand in one table with the new rows."""
    kept = [name for name in earlier.rows if name not in plan.rows] if plan.study.only else []
    if not kept:
        return []
    scored = [
        sorted(note.id for note in plan.corpus.select(places))
        for places in plan.corpus.tests.values()
    ]
    scored_before = [
        sorted(name for name, *_ in rows[kept[0]].scores[earlier.modes[0]][0].documents)
        for rows in earlier.tests.values()
    ]
    if scored != scored_before or not {*plan.study.modes} <= {*earlier.modes}:
        raise ConfigError(
            f"The run folder has other rows, such as {kept[0]!r}, scored on other documents or in "
            "other modes. Run the study without --only, or give another folder."
        )
    return kept


def with_kept_rows(
    plan: Plan, new: StudySummary, earlier: StudySummary, kept: list[str]
) -> StudySummary:
    order = [name for name in dict.fromkeys([*plan.all_rows, *kept]) if name in (*new.rows, *kept)]
    tests = {
        test: {name: rows.get(name) or earlier_rows[name] for name in order}
        for (test, rows), earlier_rows in zip(
            new.tests.items(), earlier.tests.values(), strict=True
        )
    }
    outdated = [
        name
        for name in kept
        if name not in plan.all_rows
        or earlier.rows[name].signature != plan.signature(plan.all_rows[name])
    ]
    notes = [f"From a run with other settings or data: {'; '.join(outdated)}."] if outdated else []
    unsearched = set(kept) - {trial.row for trial in new.trials}
    return replace(
        new.with_tests(tests),
        baseline=plan.study.baseline if plan.study.baseline in order else order[0],
        trials=[*(trial for trial in earlier.trials if trial.row in unsearched), *new.trials],
        corpora=[
            *new.corpora,
            *(corpus for corpus in earlier.corpora if corpus not in new.corpora),
        ],
        notes=[*new.notes, *notes],
    )
