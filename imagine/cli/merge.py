"""Join the shards of a run into one run folder."""

import argparse
from pathlib import Path

from imagine.cli.outcome import exit_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shards", nargs="+", type=Path, metavar="DIR", help="the folders that --shard wrote")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR")


def main(arguments: argparse.Namespace) -> int:
    from imagine.api.runs import merged
    from imagine.report.console import print_results

    results = merged(arguments.shards, arguments.out)
    print_results(results)
    return exit_status(results.metrics)
