"""Print the prompt texts, as a file to copy and change."""

import argparse

from imagine.terminal import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def main(arguments: argparse.Namespace) -> None:
    from imagine.strategies.texts import BUILT_IN

    say(BUILT_IN.read_text(encoding="utf-8").rstrip())
