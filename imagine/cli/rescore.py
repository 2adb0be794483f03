"""Read a run's stored replies again, without asking a model."""

import argparse
from pathlib import Path

from imagine.terminal import counted, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("--coords", metavar="C", help="auto, pixel, norm1, norm100, norm1000 or norm1000_yx")
    parser.add_argument("--protocol", metavar="imagine|official", help="whose reading rules to apply")


def main(arguments: argparse.Namespace) -> None:
    from imagine.api.runs import reread
    from imagine.report.console import print_results

    results, changed = reread(arguments.run, arguments.coords, arguments.protocol)
    say(f"{counted(changed, 'prediction')} changed.")
    print_results(results)
