"""Balanced choice questions.

The right option is drawn first, evenly, from those on offer, and only then a subject that fits it.
An option is on offer only if it could have been drawn, so text alone scores at chance.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

Subject = TypeVar("Subject")
Asked = dict[str, Any]
LETTERS = "ABCD"
_CLEARLY_MORE, _ABOUT_THE_SAME = 1.3, 1.08


def choice(category: str, text: str, options: Sequence[str], right: str) -> Asked:
    listed = [f"{letter}) {option}" for letter, option in zip(LETTERS, options, strict=False)]
    return {
        "category": category,
        "question": text,
        "options": listed,
        "answer": LETTERS[options.index(right)],
    }


def balanced(
    category: str,
    subjects: Mapping[str, Sequence[Subject]],
    text: Callable[[Subject], str],
    rng: np.random.Generator,
) -> Iterator[Asked]:
    """One question, if at least two options have a subject for which they are right."""
    options = [option for option, fitting in subjects.items() if fitting]
    if len(options) > 1:
        right = options[rng.integers(len(options))]
        yield choice(category, text(subjects[right][int(rng.integers(len(subjects[right])))]), options, right)


def comparison(
    category: str,
    values: Mapping[int, float],
    options: Sequence[str],
    text: Callable[[tuple[int, int]], str],
    rng: np.random.Generator,
) -> Iterator[Asked]:
    """`options` say that the first has the greater value, that the second has, and that they are alike."""
    ratios = {(a, b): values[a] / values[b] for a, b in itertools.permutations(values, 2)}
    subjects = {
        options[0]: [pair for pair, ratio in ratios.items() if ratio > _CLEARLY_MORE],
        options[1]: [pair for pair, ratio in ratios.items() if 1 / ratio > _CLEARLY_MORE],
        options[2]: [pair for pair, ratio in ratios.items() if max(ratio, 1 / ratio) < _ABOUT_THE_SAME],
    }
    yield from balanced(category, subjects, text, rng)
