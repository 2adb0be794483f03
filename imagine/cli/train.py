"""Retrain the built-in networks from the town."""

import argparse
from pathlib import Path

NETWORKS = ("street", "latitude", "tile", "dream")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        required=True,
        type=Path,
        metavar="DIR",
        help="where the weights go; $IMAGINE_BUILTIN=DIR then uses them",
    )
    parser.add_argument(
        "--only", action="append", choices=NETWORKS, help="train this one, and copy the rest; may be repeated"
    )
    parser.add_argument(
        "--scenes",
        type=int,
        metavar="N",
        help="training scenes, of 11 MB each in the cache (default: the recipe's)",
    )
    parser.add_argument("--steps", type=int, metavar="N", help="for each network (default: the recipe's)")


def main(arguments: argparse.Namespace) -> None:
    from imagine.training.recipes import train

    train(arguments.out, arguments.only or NETWORKS, arguments.scenes, arguments.steps)
