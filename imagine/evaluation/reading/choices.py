"""The option that a reply chooses."""

import bisect
import re

from imagine.evaluation.reading.mentions import Mention, by_fragment, find_mentions
from imagine.evaluation.reading.regions import marked_answer, visible

_FLAGS = re.IGNORECASE
_STATEMENT = re.compile(
    r"\b(?:answer|conclusion|verdict|(?:correct|best|right|final|closest|likely|my) (?:option|choice|match|"
    r"letter|fit|guess))\b"
    r"(?: to (?:the|this|your) question| here| for this question)?"
    r"|\b(?:I|we)(?:'ll|'d| will| would)? (?:choose|pick|select|go with|say)\b|\b(?:going|go) with\b"
    r"|\"(?:choice|option|letter|final_answer|prediction)\"|答案|选择?|正确选项|respuesta|réponse|antwort",
    _FLAGS,
)
_FILLER = re.compile(
    r"(?:[\s:=\"'()\[\]{},>-]|is|would|should|must|will|has to|be|seems|appears|to|option|choice|letter|"
    r"arrow|photo|image|the|an?\b|"
    r"most|likely|probably|clearly|therefore|thus|definitely|actually|then|still|that|it|是|为|应该|选项|es|est|ist)*",
    _FLAGS,
)
_CORRECTION = re.compile(
    r"\b(?:on second thought|no|instead|rather),? it(?: is|'s| should be| must be)"
    r"|\b(?:wait(?:,? no)?|actually|correction|I mean)\b(?:,? it's)?",
    _FLAGS,
)
_ENDORSED = re.compile(
    r"[\s).:]{0,4}(?:fits(?: best)?(?:\.|$)|(?:is|seems|looks) (?:to be )?(?:the )?"
    r"(?:correct|right|best|better (?:fit|match|answer|choice)|answer|most (?:likely|accurate|appropriate)))",
    _FLAGS,
)
# Not every server says when it has cut a reply off, but no sentence ends like this.
_DANGLING = re.compile(
    r"(?:[,:]|\b(?:and|but|or|the|an|of|to|with|because|since|although|while|which|that|would|could|might|means?))$"
)
_HEDGE = re.compile(
    r"[\s,()\[\].]{0,6}(?:(?:or|and|/|&|vs\.?|maybe|possibly|perhaps|或者?|it could be|it might be|"
    r"also)[\s,(]{0,4}){1,4}"
    r"(?:option |an? |the )?\(?",
    _FLAGS,
)
_DISMISSED = re.compile(
    r"(?:\bnot|n't|\bno|\bnever|\bneither|\bnor|\bthan|\bunlike|instead of|compared (?:with|to)|rules? out|"
    r"ruling out|eliminat\w+|exclud\w+|不是)"
    r"(?:[\s(]|be|an?|the|option|look like|appear to be|seem to be|really|quite){0,8}$",
    _FLAGS,
)
_REJECTED = re.compile(
    r"[ ).:,-]{0,5}(?:would (?:need|require|not|show|have)|(?:is|are|seems|looks) (?:not|wrong|incorrect|"
    r"unlikely|ruled out)|isn't|does ?n[o']t|can ?not|can't|no\b[,.]|no$)",
    _FLAGS,
)
_DOUBT = re.compile(
    r"\b(?:can ?not|can't|unable to|not able to|impossible to|hard to|difficult to|no way to|not possible to) "
    r"(?:\w+ ){0,2}?(?:tell|determine|say|decide|answer|help|choose|know|assist|identify|confirm)"
    r"|\bnot (?:sure|certain|enough)|\bunsure|\bunclear|\bdon't know|\bdo not know|\bsorry|\bneed more|"
    r"\bwhether\b|\beither\b"
    r"|\bnone of the|\bequally\b|无法",
    _FLAGS,
)
_REVERSED = re.compile(r"\b(?:farther|further|smaller|shorter|lower|less)\b.{0,30}\bthan\b", _FLAGS)
_CONCLUSION = re.compile(
    r"\b(?:therefore|so|thus|hence|overall|in conclusion|that leaves|this means|which means)\b|因此|所以",
    _FLAGS,
)


def read_choice(reply: str, options: dict[str, str], cut_off: bool = False) -> str | None:
    """None for a refusal, a hedge, or a reply that was cut off before its answer."""
    if reply in options and not cut_off:
        return reply
    text = visible(reply)
    if (marked := marked_answer(text)) is not None:
        text, cut_off = marked, False
    text = re.sub(r"\\(?:text|mathrm|textbf|mathbf)|[*`$#{}]|(?<!\w)_+|_+(?!\w)|</?\w{1,12}>|<\|\w{1,24}\|>", "", text)
    text = re.sub(r"[^\S\n]+", " ", text).strip()
    # A small letter counts only where it cannot be a word.
    text = re.sub(
        r"(?im)(^|(?:answer|option|choice)\"?(?: is)?:? ?\"?)(\(?[a-z])(?=[)\"]|\.?$|\. )",
        lambda m: m[1] + m[2].upper(),
        text,
    )
    unfinished = cut_off or (len(text) > 20 and bool(_DANGLING.search(text[-12:])))
    letter = _Reading(text, options).choice(unfinished)
    return letter if letter in options else None


class _Reading:
    def __init__(self, text: str, options: dict[str, str]) -> None:
        self._text, self._options = text, options
        self._mentions = self._merged(find_mentions(text, options))
        self._starts = [mention.start for mention in self._mentions]

    def _merged(self, mentions: list[Mention]) -> list[Mention]:
        """ "B. Gabled roof" is one mention. If its letter and its text disagree, it is of no option."""
        merged: list[Mention] = []
        for mention in mentions:
            last = merged[-1] if merged else None
            if (
                last
                and last.by_letter != mention.by_letter
                and re.fullmatch(r"[ ).:(\],-]{1,4}", self._text[last.end : mention.start])
            ):
                ends_clause = re.match(r"[ ).]{0,3}(?:\n|$)", self._text[mention.end : mention.end + 5])
                labelled = last.by_letter and last.end - last.start == 1
                if last.letter == mention.letter or (labelled and ends_clause):
                    merged[-1] = Mention(
                        last.start, mention.end, last.letter if last.letter == mention.letter else "?", True
                    )
                    continue
            merged.append(mention)
        return merged

    def choice(self, cut_off: bool) -> str | None:
        if (stated := self._stated()) is not None:
            unfinished = cut_off and re.search(
                r"(?i)\b(?:wait|however|but|hmm|actually)\b", self._text[self._mentions[stated].end :]
            )
            return None if unfinished else self._unless_hedged(stated)
        if self._opens_with_answer(cut_off):
            return self._unless_hedged(0)
        if cut_off:
            return None
        if self._closes_with_answer():
            return self._mentions[-1].letter
        if not self._mentions:
            return None if _DOUBT.search(self._text) else by_fragment(self._text, self._options)
        return self._only_one_affirmed()

    def _stated(self) -> int | None:
        """The index of the last mention that is announced as the answer."""
        found = [
            i for i, m in enumerate(self._mentions) if _ENDORSED.match(self._text, m.end) and not self._is_dismissed(m)
        ]
        for cue in (*_STATEMENT.finditer(self._text), *_CORRECTION.finditer(self._text)):
            index = bisect.bisect_left(self._starts, cue.end())
            if index == len(self._starts) or self._starts[index] - cue.end() > 48:
                continue
            before = self._text[max(cue.start() - 40, 0) : cue.start()]
            doubted = re.search(r"(?i)\b(?:if|whether|wrong|incorrect|not|cannot|can't)\b[^.,\n]*$", before)
            if (
                _FILLER.fullmatch(self._text, cue.end(), self._starts[index])
                and not doubted
                and not self._is_dismissed(self._mentions[index])
            ):
                found.append(index)
        return max(found, default=None)

    def _unless_hedged(self, index: int) -> str | None:
        mention = self._mentions[index]
        for other in self._mentions[index + 1 : index + 2]:
            between = self._text[mention.end : other.start]
            listed = (
                other.by_letter
                and mention.by_letter
                and re.fullmatch(r"[ ,;]{1,3}", between)
                and not self._is_dismissed(other)
            )
            if other.letter != mention.letter and (listed or _HEDGE.fullmatch(between)):
                return None
        return mention.letter

    def _opens_with_answer(self, cut_off: bool) -> bool:
        """A leading letter, unless the reply is going through the options one by one."""
        if not self._mentions:
            return False
        first = self._mentions[0]
        if not first.by_letter and _DOUBT.search(self._text, first.end):
            return False
        leads = re.fullmatch(r"(?i)[\s(\[\"'-]{0,4}(?:option |choice )?\(?", self._text[: first.start])
        # "A. Flat roof: this would need ..." begins a review of the options, which may have been cut short.
        if first.end - first.start > 1 and cut_off and re.match(r" ?[:-]", self._text[first.end : first.end + 2]):
            return False
        stands_apart = re.match(r"[).:,\]\"']| ?(?:$|\n|-|\(|because|since)", self._text[first.end : first.end + 10])
        going_through = any(
            m.by_letter
            and m.letter != first.letter
            and re.match(r"[).:]", self._text[m.start + 1 : m.start + 2])
            and re.search(r"(?i)(?:\n[\s(-]*|[.;] )(?:option )?$", self._text[max(m.start - 14, 0) : m.start])
            for m in self._mentions[1:]
        )
        return bool(leads and stands_apart and not going_through and not self._is_dismissed(first))

    def _closes_with_answer(self) -> bool:
        """A last line that is nothing but one option, and not the end of a list of them."""
        *above, last_line = self._text.split("\n")
        start = len(self._text) - len(last_line)
        inside = [mention for mention in self._mentions if mention.start >= start]
        if len(inside) != 1 or re.search(r"\w", self._text[start : inside[0].start] + self._text[inside[0].end :]):
            return False
        return not (above and re.match(r"[\s(-]{0,4}[A-Z](?:[).:]|$)", above[-1]))

    def _is_dismissed(self, mention: Mention) -> bool:
        return bool(
            _DISMISSED.search(self._text[max(mention.start - 44, 0) : mention.start])
            or _REJECTED.match(self._text, mention.end)
        )

    def _only_one_affirmed(self) -> str | None:
        """In the whole reply, or else in its concluding sentence."""
        plain = list(self._text)
        for mention in self._mentions:
            plain[mention.start : mention.end] = "x" * (mention.end - mention.start)
        masked = "".join(plain)
        affirmed = [mention for mention in self._mentions if not self._is_dismissed(mention)]
        conclusion = max((match.end() for match in _CONCLUSION.finditer(masked)), default=None)
        turn = max((match.end() for match in re.finditer(r"(?i)\b(?:but|however)\b", masked)), default=None)
        for start in (0, conclusion, turn):
            if start is None or _DOUBT.search(masked, start) or masked.rstrip().endswith("?"):
                continue
            candidates = [mention for mention in affirmed if mention.start >= start]
            if start == turn and len({mention.letter for mention in affirmed}) > 1:
                continue
            # "Building A is farther than Building B" leads with the one that a question seldom asks for.
            if len({m.letter for m in candidates}) == 1 and (
                any(m.by_letter for m in candidates) or not _REVERSED.search(masked, start)
            ):
                return candidates[0].letter
        lettered = {mention.letter for mention in affirmed if mention.by_letter}
        return lettered.pop() if len(lettered) == 1 and affirmed[-1].by_letter and not _DOUBT.search(masked) else None
