"""Imagine a dataset's views without a VLM, as a portable set for --views-from."""

import argparse
from pathlib import Path

from imagine.cli import flags
from imagine.terminal import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder of the set")
    parser.add_argument(
        "--toolkit-layout",
        action="store_true",
        help="also file the pictures as CVSBench's own toolkit reads them",
    )
    flags.add_flags(parser, "strategy", *flags.QUESTIONS, *flags.VIEWS)


def main(arguments: argparse.Namespace) -> None:
    from imagine.evaluation.preparing import prepare_views
    from imagine.report.table import Table
    from imagine.settings import Settings

    counts = prepare_views(Settings.build(flags.chosen(arguments)), arguments.out, arguments.toolkit_layout)
    rows = [
        [name, str(count), f"unaided: {reason}" if reason else "aided"]
        for name, found in counts.items()
        for reason, count in found.most_common()
    ]
    Table("Prepared views", ["view", "questions", ""], rows).print()
    say(f"\nUse them with: --views-from {arguments.out}")
