"""Which part of a reply is its answer."""

import re
import unicodedata

LONGEST_READ = 20_000
"""Characters, from the end. No answer is farther from it."""
_THINKING = "think|thinking|reasoning|thought|analysis"
_THOUGHT_END = re.compile(rf"</(?:{_THINKING})>|◁/think▷|<\|channel\|>final<\|message\|>", re.IGNORECASE)
_THOUGHT_START = re.compile(rf"<(?:{_THINKING})>|◁think▷", re.IGNORECASE)
_MARKED = re.compile(
    r"<(?:final[_ ])?answer>(?P<tag>(?:(?!</?(?:final[_ ])?answer>).){0,2000})"
    r"|<\|begin_of_box\|>(?P<glm>[^<]{0,500})"
    r"|\\boxed\s?\{(?P<latex>(?:[^{}]|\{[^{}]{0,200}\}){0,300})",
    re.IGNORECASE | re.DOTALL,
)
_TEMPLATE_ECHO = re.compile(r"\s*(?:and|\.{3}|X|letter|(?:tags?|is (?:correct|right))\b.*)\s*", re.DOTALL)
_PUNCTUATION = str.maketrans("【】「」。、\u2019\u2018\u201c\u201d\u2212", "[][].,''\"\"-")


def visible(reply: str) -> str:
    """The reply without its thinking, in plain punctuation. Thinking that never ends leaves nothing."""
    text = unicodedata.normalize("NFKC", reply[-LONGEST_READ:])[-LONGEST_READ:].translate(_PUNCTUATION)
    *thoughts, text = _THOUGHT_END.split(text)
    if not text.strip() and thoughts:
        # Some models answer first and explain afterwards, or answer inside their thinking.
        before, *inside = _THOUGHT_START.split(thoughts[-1])
        tagged = marked_answer(inside[-1]) if inside else None
        return before.strip() if inside and before.strip() else f"<answer>{tagged}</answer>" if tagged else ""
    before, *unfinished = _THOUGHT_START.split(text)
    if unfinished and re.search(r"</answer>\s*$", text, re.IGNORECASE):
        return text
    return before.strip()


def marked_answer(text: str) -> str | None:
    """What the last answer tag or box holds."""
    contents = [match[match.lastgroup or 0] for match in _MARKED.finditer(text)]
    return next((content for content in reversed(contents) if not _TEMPLATE_ECHO.fullmatch(content)), None)
