"""The VLM or server: whether it takes two images, answers in form, and which coordinates it really uses."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import cv2

from imagine.data.question import Question, Shown
from imagine.doctor.finding import Finding
from imagine.doctor.imagining import town_photos
from imagine.evaluation import protocols
from imagine.evaluation.reading.choices import read_choice
from imagine.evaluation.reading.places import read_place
from imagine.geometry.arrays import box_iou
from imagine.images import load_rgb
from imagine.settings import Settings
from imagine.strategies.coordinates import SCALES, Frame
from imagine.strategies.prompt import Prompt, PromptBuilder
from imagine.strategies.strategy import PLAIN, Strategy
from imagine.strategies.texts import load_texts
from imagine.views.store import keep_picture
from imagine.vlm.choice import choose_model
from imagine.vlm.model import Reply, Request

# Off the diagonal and unlike each other, so that every convention reads them differently.
PATCHES = ((420, 40, 600, 180), (60, 260, 260, 400), (330, 200, 470, 370))
PATCH_COLOUR = (255, 0, 255)
_CANVAS = (640, 420)
_LOCATED_FROM_IOU = 0.5


class _Examiner:
    def __init__(self, settings: Settings) -> None:
        self.choice, self._settings = choose_model(settings), settings
        self.coords, self._model = protocols.coords_for(settings, self.choice.family), self.choice.load()
        self._builder = PromptBuilder(
            load_texts(settings.prompts), protocols.image_budgets(settings), self.coords, self.choice.family
        )

    def ask(self, question: Question) -> tuple[Prompt, Reply]:
        prompt = self._builder.build(question, Strategy(PLAIN))
        cap, temperature = (
            protocols.token_cap(self._settings, question.kind, False),
            protocols.temperature(self._settings, False),
        )
        return prompt, self._model.answer([Request(prompt, cap, temperature)])[0]


def _quoted(reply: Reply) -> str:
    return repr(" ".join(reply.text.split())[:80])


def check_model(settings: Settings) -> Iterator[Finding]:
    examiner, (root, photos) = _Examiner(settings), town_photos()
    street, tile = (
        Shown(photos[0], "street"),
        Shown(root / f"cvusa/data/bingmap/input{photos[0].stem}.png", "satellite"),
    )
    options = {"A": "From the street", "B": "From above"}
    one = examiner.ask(Question("", "", "", "", "From where was this image taken?", (street,), options=options))[1]
    if one.error:
        yield Finding(
            "model", f"{examiner.choice.name} fails on one image: {one.error}", "give --model a model that takes images"
        )
        return
    if read_choice(one.text, options, one.cut_off):
        yield Finding("answer form", f"{examiner.choice.name} replied {_quoted(one)}, which reads as a choice")
    elif one.cut_off:
        yield Finding("answer form", "the reply was cut off before its answer", "--set max_tokens=4096")
    else:
        fix = (
            "--scoring likelihood"
            if examiner.choice.is_local
            else "reword [reasoning] plain, with --set prompts=FILE.toml"
        )
        yield Finding("answer form", f"the reply {_quoted(one)} is not a choice", fix)
    two = examiner.ask(
        Question("", "", "", "", "From where was the second image taken?", (street, tile), options=options)
    )[1]
    if two.error:
        fix = "let the server take more images (vLLM: --limit-mm-per-prompt), or use --strategy notes"
        yield Finding("two images", f"refused: {two.error}", fix)
    else:
        yield Finding("two images", f"accepted; asked about the second, it replied {_quoted(two)} (B is right)")
    yield _check_coordinates(examiner, tile.path)


def _check_coordinates(examiner: _Examiner, tile: Path) -> Finding:
    ious: dict[str, list[float]] = {coords: [] for coords in dict.fromkeys([examiner.coords, "pixel", *SCALES])}
    for box in PATCHES:
        pixels = cv2.resize(load_rgb(tile), _CANVAS, interpolation=cv2.INTER_AREA)
        pixels[box[1] : box[3], box[0] : box[2]] = PATCH_COLOUR
        prompt, reply = examiner.ask(
            Question("", "", "", "", "Find the magenta rectangle.", (Shown(keep_picture(pixels), "photo"),), "box")
        )
        assert prompt.frame is not None
        for coords, found in ious.items():
            frame = Frame(coords, prompt.frame.size, prompt.frame.seen_size)
            x1, y1, x2, y2 = frame.to_pixels(read_place(reply.text, 4, frame.y_first, reply.cut_off) or [0] * 4)
            found.append(box_iou((x1, y1, x2, y2), box))
    means = {coords: fmean(found) for coords, found in ious.items()}
    best = max(means, key=means.__getitem__)
    if means[best] < _LOCATED_FROM_IOU:
        seen = (
            f"it does not locate a plain rectangle in any convention (mean IoU {means[best]:.2f} at best; "
            f"it replied {_quoted(reply)})"
        )
        return Finding("coordinates", seen, "leave grounding out, with --tasks g2s,s2g")
    if best == examiner.coords:
        return Finding("coordinates", f"it answers in {best}, as assumed (mean IoU {means[best]:.2f})")
    seen = (
        f"it answers in {best} (mean IoU {means[best]:.2f}), but would be read as {examiner.coords} "
        f"({means[examiner.coords]:.2f})"
    )
    return Finding("coordinates", seen, f"--coords {best}")
