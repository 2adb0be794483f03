"""Balanced choice questions.

The right option is drawn first, evenly, from those on offer, and only then a subject that fits it.
An option is on offer only if it could have been drawn, so text alone scores at chance.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

import numpy as np

from imagine.town.working import Working

Subject = TypeVar("Subject")
Asked = dict[str, Any]
LETTERS = "ABCD"
MOST_ROUNDS = 12
ROUND_STEP = 100
"""A question's `q_index` is this times its round, from 0, plus its place in the round."""
_CLEARLY_MORE, _ABOUT_THE_SAME = 1.3, 1.08


def choice(category: str, text: str, options: Sequence[str], right: str, working: Working, round_: int = 0) -> Asked:
    listed = [f"{letter}) {option}" for letter, option in zip(LETTERS, options, strict=False)]
    return {
        "category": category,
        "question": text,
        "options": listed,
        "answer": LETTERS[options.index(right)],
        "working": asdict(working),
        "round": round_,
    }


def indexed(asked: Iterable[Asked]) -> Iterator[Asked]:
    for round_, rows in itertools.groupby(sorted(asked, key=lambda row: row["round"]), lambda row: row.pop("round")):
        yield from ({"q_index": ROUND_STEP * round_ + place} | row for place, row in enumerate(rows))


def balanced(
    category: str,
    subjects: Mapping[str, Sequence[Subject]],
    text: Callable[[Subject], str],
    working: Callable[[Subject], Working],
    rng: np.random.Generator,
) -> Iterator[Asked]:
    """One question a round, while at least two options have an unasked subject for which they are right."""
    unasked = {option: list(fitting) for option, fitting in subjects.items()}
    for round_ in range(MOST_ROUNDS):
        options = [option for option, fitting in unasked.items() if fitting]
        if len(options) < 2:
            return
        if round_ == 1:
            # Later rounds have a stream of their own, so that they change nothing else in the scene.
            rng = rng.spawn(1)[0]
        right = options[rng.integers(len(options))]
        subject = unasked[right].pop(int(rng.integers(len(unasked[right]))))
        yield choice(category, text(subject), options, right, working(subject), round_)


def comparison(
    category: str,
    values: Mapping[int, float],
    options: Sequence[str],
    text: Callable[[tuple[int, int]], str],
    working: Callable[[tuple[int, int]], Working],
    rng: np.random.Generator,
) -> Iterator[Asked]:
    """`options` say that the first has the greater value, that the second has, and that they are alike."""
    ratios = {(a, b): values[a] / values[b] for a, b in itertools.permutations(values, 2)}
    subjects = {
        options[0]: [pair for pair, ratio in ratios.items() if ratio > _CLEARLY_MORE],
        options[1]: [pair for pair, ratio in ratios.items() if 1 / ratio > _CLEARLY_MORE],
        options[2]: [pair for pair, ratio in ratios.items() if max(ratio, 1 / ratio) < _ABOUT_THE_SAME],
    }
    yield from balanced(category, subjects, text, working, rng)
