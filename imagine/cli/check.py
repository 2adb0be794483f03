"""Count a dataset's questions, and list every problem with its file and line."""

import argparse
from collections import Counter

from imagine.cli import flags
from imagine.terminal import counted, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATA", help="town, cvsbench, or a path")
    flags.add_flags(parser, "split", "tasks")


def main(arguments: argparse.Namespace) -> int:
    from imagine.evaluation.questions import find_questions
    from imagine.report.table import Table
    from imagine.settings import Settings

    questions = find_questions(
        Settings.build(flags.chosen(arguments) | {"data": arguments.dataset}), download_images=False
    )
    dataset, asked = questions.dataset, [item.question for item in questions.items]
    tasks, categories = Counter(q.group for q in asked), Counter((q.group, q.category) for q in asked)
    rows = []
    for task, total in sorted(tasks.items()):
        rows.append([task, "all", str(total)])
        rows += [["", category, str(count)] for (group, category), count in sorted(categories.items()) if group == task]
    Table(
        f"{dataset.root} ({'the synthetic town' if dataset.synthetic else dataset.benchmark})",
        ["task", "category", "questions"],
        rows,
    ).print()
    say()
    for problem in dataset.problems:
        say(str(problem))
    say(
        f"{counted(len(asked), 'question')} on {counted(len({q.scene for q in asked}), 'scene')}; "
        f"{counted(len(dataset.problems), 'problem')}."
    )
    if questions.hub:
        say("The images were found in the hub's listing. A run downloads and checks those that it needs.")
    return 2 if dataset.problems or not asked else 0
