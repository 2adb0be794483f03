"""A choice question's options and gold letter, in every shape that benchmarks write them."""

import re
import string

from imagine.data.rows import BadRow

LETTERS = string.ascii_uppercase
_LABELLED = re.compile(r"\s*\(?([A-Za-z])[).:]\s*(.*)", re.DOTALL)


def read_options(value: object) -> dict[str, str]:
    if isinstance(value, str):
        _, inline = split_inline(value)
        options = inline or _from_list([line for line in re.split(r"[\n|]", value) if line.strip()])
    elif isinstance(value, dict):
        options = _from_pairs(list(value.items()))
    elif isinstance(value, list) and all(isinstance(entry, dict) for entry in value):
        options = _from_pairs([pair for entry in value for pair in entry.items()])
    elif isinstance(value, list) and not any(isinstance(entry, dict | list | None) for entry in value):
        options = _from_list([str(entry) for entry in value])
    else:
        options = {}
    if len(options) < 2:
        raise BadRow(f'needs 2 to 26 options, not {str(value)[:80]}. Write them like ["A) one", "B) two"].')
    return options


def _from_pairs(pairs: list[tuple[object, object]]) -> dict[str, str]:
    options = {str(key).strip(" ().:").upper(): str(text).strip() for key, text in pairs if text is not None}
    lettered = all(len(key) == 1 and key in LETTERS for key in options)
    repeated = len(options) < sum(text is not None for _, text in pairs)
    return dict(sorted(options.items())) if lettered and not repeated else {}


def _from_list(entries: list[str]) -> dict[str, str]:
    matches = [match for entry in entries if (match := _LABELLED.fullmatch(entry))]
    if sorted(match[1].upper() for match in matches) == list(LETTERS[: len(entries)]):
        return _from_pairs([(match[1], match[2]) for match in matches])
    return dict(zip(LETTERS, map(str.strip, entries), strict=False)) if len(entries) <= len(LETTERS) else {}


def split_inline(text: str) -> tuple[str, dict[str, str]]:
    """A question and the options that end it, as in `Is it? A.Yes B.No`; no options if there are none."""
    marks = list(re.finditer(r"(?:^|(?<=[\s?:;,]))\(?([A-Z])[.):]", text))
    # "Is it point A. Or not?" also holds a mark, so marks that begin a line are tried first.
    starts = {indent.end() for indent in re.finditer(r"(?m)^[^\S\n]*", text)}
    line_starts = [mark for mark in marks if mark.start() in starts]
    for candidates in (line_starts, marks):
        chain = _longest_chain([mark for mark in candidates if not _ends_a_name(text, mark)]) or _longest_chain(
            candidates
        )
        if chain:
            ends = [mark.start() for mark in chain[1:]] + [len(text)]
            options = {mark[1]: text[mark.end() : end].strip(" \t\n,;") for mark, end in zip(chain, ends, strict=True)}
            # What follows the last option's line is an instruction, not a part of it.
            options[chain[-1][1]], _, instruction = options[chain[-1][1]].partition("\n")
            return f"{text[: chain[0].start()].strip()}\n{instruction.strip()}".strip(), options
    return text, {}


def _ends_a_name(text: str, mark: re.Match[str]) -> bool:
    """In `A. Building B. B. Building A.` some marks are directly followed by another, or by nothing."""
    return bool(re.match(r"\s*(?:$|\(?[A-Z][.):]\s)", text[mark.end() : mark.end() + 8]))


def _longest_chain(marks: list[re.Match[str]]) -> list[re.Match[str]]:
    """Marks A, B, C and so on, in order; of equally long runs, the last."""
    best: list[re.Match[str]] = []
    chain: list[re.Match[str]] = []
    for mark in marks:
        if mark[1] == "A":
            chain = [mark]
        elif chain and len(chain) < len(LETTERS) and mark[1] == LETTERS[len(chain)]:
            chain = [*chain, mark]
        if len(chain) >= max(len(best), 2):
            best = chain
    return best


def read_gold_letter(value: object, options: dict[str, str]) -> str:
    """From `B`, `b`, `(B)`, `B) text`, or an option's whole text."""
    text = str(value).strip()
    lone = text.strip("().: ").upper()
    if lone in options:
        return lone
    by_text = [letter for letter, option in options.items() if option.casefold() == text.casefold()]
    if len(by_text) == 1:
        return by_text[0]
    if (labelled := _LABELLED.fullmatch(text)) and labelled[1].upper() in options:
        return labelled[1].upper()
    raise BadRow(f"the answer '{text[:80]}' is not one of its options. Use one of: {', '.join(options)}.")
