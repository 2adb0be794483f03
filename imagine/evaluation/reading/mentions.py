"""Where a reply mentions an option, by its letter or by its text."""

import re
from collections import Counter
from dataclasses import dataclass

_NAMED_THINGS = (
    "building|house|point|image|figure|view|object|plan|step|picture|photo|arrow|region|area|block|tower|type|box"
)
_NOT_AN_ARTICLE = (
    "is|or|and|because|since|as|seems|looks|appears|fits|matches|would|was|has|best|but|with|vs|if|"
    "shows|describes|points|corresponds|aligns|should|must|might|could|can|does|remains|"
    "given|based|due|for|from|in|which|according|here|over|than|rather|instead|not|then|so|being"
)
_LONE_CAPITAL = r"(?<![A-Za-z0-9_])(?<![A-Za-z0-9][-'])(?<!N/)[A-Z](?![A-Za-z0-9_]|[-.'][a-z])"


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    letter: str
    by_letter: bool


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _wordings(options: dict[str, str]) -> list[tuple[tuple[str, ...], str]]:
    """Each option in full, without its brackets, and by either side of a slash, where that is no other's."""
    whole = {letter: tuple(_words(text)) for letter, text in options.items()}
    found = {(words, letter) for letter, words in whole.items()}
    for letter, text in options.items():
        bare = re.sub(r"\([^()]*\)", "", text)
        shorter = [
            bare,
            re.sub(r"(?i)^(?:the|they are|it is|a|an|yes,|no,)\s+", "", bare),
            *bare.split(" / "),
        ]
        shorter += [re.sub(r"(\w+) ?/ ?(\w+)", keep, bare) for keep in (r"\1", r"\2")]
        shorter += re.findall(r"(?i)^(yes|no),", bare)
        found |= {(words, letter) for form in shorter if (words := tuple(_words(form))) not in whole.values()}
    counts = Counter(words for words, _ in found)
    return sorted((pair for pair in found if pair[0] and counts[pair[0]] == 1), key=lambda pair: (-len(pair[0]), pair))


def _text_mentions(text: str, options: dict[str, str]) -> list[Mention]:
    wordings = _wordings(options)
    if not wordings:
        return []

    def pattern(words: tuple[str, ...]) -> str:
        # "No" is an answer only on its own, not in "no clear view"; nor is the article in "building a shed".
        alone = r"(?=\s{0,3}(?:[,.!;:)\n-]|$|(?:or|and|it|they|there)\b|/))" if words in (("no",), ("yes",)) else ""
        article = r"(?!(?-i:(?<=a) [a-z]))" if words[-1] == "a" and len(words) > 1 else ""
        return "(" + r"\W{1,4}".join(map(re.escape, words)) + rf")(?!\w){alone}{article}"

    search = re.compile(rf"(?<!\w)(?:{'|'.join(pattern(words) for words, _ in wordings)})", re.IGNORECASE)
    return [Mention(*match.span(), wordings[(match.lastindex or 1) - 1][1], False) for match in search.finditer(text)]


def find_mentions(text: str, options: dict[str, str]) -> list[Mention]:
    by_text = _text_mentions(text, options)
    covered = {index for mention in by_text for index in range(mention.start, mention.end)}
    drawn = not any(options.values())
    by_letter = []
    for match in re.finditer(_LONE_CAPITAL, text):
        before, after = text[max(match.start() - 12, 0) : match.start()], text[match.end() : match.end() + 16]
        before_noun = match[0] in "AI" and re.match(rf" (?!(?:{_NOT_AN_ARTICLE})\b)[a-z0-9]", after)
        is_word = before_noun and not re.search(r"(?i)(?:option|choice|arrow|photo) $", before)
        is_name = not drawn and re.search(rf"(?i)\b(?:{_NAMED_THINGS})s? $", before)
        if match.start() not in covered and not is_word and not is_name and (match[0] in options or match[0] <= "F"):
            by_letter.append(Mention(*match.span(), match[0], True))
    return sorted(by_text + by_letter, key=lambda mention: mention.start)


def by_fragment(text: str, options: dict[str, str]) -> str | None:
    """A reply of a word or two that only one option has, such as "Gabled"."""
    words = set(_words(text)) - ({"the", "a", "an", "it", "is", "its", "s"} - ({"a"} if " A" in text else set()))
    if not 0 < len(words) <= 4 or words <= {"not", "no", "are", "they", "in", "of", "one", "only"}:
        return None
    fitting = [letter for letter, option in options.items() if words <= set(_words(option))]
    negations = {"not", "no", "neither"}
    fitting = [letter for letter in fitting if negations & set(_words(options[letter])) <= words]
    return fitting[0] if len(fitting) == 1 else None
