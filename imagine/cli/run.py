"""Ask a model questions, with and without imagined views, and compare."""

import argparse

from imagine.cli import flags
from imagine.cli.outcome import exit_status, print_costs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_flags(
        parser, "strategy", "baseline", *flags.QUESTIONS, *flags.MODEL, *flags.VIEWS, *flags.ENGINE, "shard", "out"
    )
    parser.add_argument("--dry-run", action="store_true", help="say what would be asked, and ask nothing")


def main(arguments: argparse.Namespace) -> int:
    from imagine.api.runs import run_to_results
    from imagine.evaluation.runner import cost_of, dry_plan
    from imagine.report.console import print_results
    from imagine.settings import Settings

    settings = Settings.build(flags.chosen(arguments))
    if arguments.dry_run:
        plan, jobs = dry_plan(settings)
        plan.announce()
        print_costs({", ".join(strategy.name for strategy in plan.strategies): cost_of(plan, jobs)})
        return 0
    results = run_to_results(settings)
    print_results(results)
    return exit_status(results.metrics)
