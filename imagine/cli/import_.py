"""Turn the outputs of CVSBench's own toolkit into a run."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("outputs", type=Path, metavar="DIR", help="one model's folder, such as outputs/MODEL")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run folder (default: runs/imported-NAME)")


def main(arguments: argparse.Namespace) -> None:
    from imagine.api.runs import imported
    from imagine.report.console import print_results

    print_results(
        imported(arguments.outputs, arguments.out or Path("runs") / f"imported-{arguments.outputs.resolve().name}")
    )
