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
