"""The end of a run, in the terminal."""

from imagine.evaluation.results import Results
from imagine.report import summary
from imagine.terminal import say


def print_results(results: Results) -> None:
    strategies = results.metrics["strategies"]
    first = next(iter(strategies.values()))
    if len(first["by_task"]) > 1:
        summary.breakdown(strategies, "by_task", "By task, in percent").print()
    if results.record["dataset"]["benchmark"] == "crosspoint":
        summary.breakdown(strategies, "by_category_and_level", "By type and level, in percent").print()
    for table in (summary.grounding(strategies), summary.shortfalls(strategies)):
        if table.rows:
            table.print()
    summary.headline(strategies, results.metrics["comparisons"], summary.caveats(results)).print()
    say()
    for sentence in summary.verdicts(results.metrics) + results.metrics["controls"]:
        say(sentence)
    say(f"Report: {results.folder / 'report.html'}")


def print_sample_advice(results: Results) -> None:
    lines, spreads = (
        next(iter(results.arms.values())),
        [entry["detectable"] for entry in results.metrics["comparisons"]],
    )
    reach = (
        f", and would probably find a difference of {min(spreads) * 100:.0f} points" if spreads and all(spreads) else ""
    )
    say(
        f"\nThese {len(lines)} questions on {len({line['scene'] for line in lines})} synthetic scenes show that every "
        f"stage works{reach}. They cannot show that a smaller one is absent, nor anything about real streets or other "
        "models. For more questions, add --limit 200."
    )
