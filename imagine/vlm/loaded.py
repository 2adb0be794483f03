"""A transformers image-text model in memory, and how a prompt is put to it."""

import functools
import re
from dataclasses import dataclass
from typing import Any

from imagine.devices import usual_dtype
from imagine.files import digest
from imagine.strategies.prompt import Prompt
from imagine.vlm.spec import TILING_FAMILIES, LocalSpec
from imagine.weights.loading import loading

# A small model may repeat the instruction, "between <answer> and </answer>", before it answers.
_GIVEN_ANSWER = re.compile(r"<answer>(?!\s*and\s*<)[^<]*\w[^<]*</answer>")
_CLOSING_TOKENS = 10


@dataclass(frozen=True)
class Written:
    ids: list[int]
    prompt_tokens: int


@dataclass(frozen=True)
class Loaded:
    spec: LocalSpec
    processor: Any
    model: Any

    @functools.cached_property
    def vision_key(self) -> str:
        """All that an image's features depend on."""
        import transformers

        spec = self.spec
        numbers = (self.model.device.type, str(self.model.dtype), spec.vision_in_bfloat16, transformers.__version__)
        return digest(spec.vision_fingerprint, spec.tiling, numbers)

    @functools.cached_property
    def _special_tokens(self) -> list[str]:
        added = getattr(self.processor.tokenizer, "added_tokens_decoder", {}).values()
        return [token.content for token in added if token.special]

    @functools.cached_property
    def end_tokens(self) -> list[int]:
        ends = self.model.generation_config.eos_token_id
        return ends if isinstance(ends, list) else [ends]

    def as_text(self, text: str) -> str:
        """A question that mentions `<image>` must not be taken to hold one."""
        for token in self._special_tokens if "<" in text or "[" in text else ():
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    def turn(self, images: int, text: str) -> dict[str, Any]:
        content = [{"type": "image"} for _ in range(images)] + [{"type": "text", "text": self.as_text(text)}]
        return {"role": "user", "content": content}

    def chat_text(self, prompt: Prompt, reply_start: str = "") -> str:
        turn = self.turn(len(prompt.images), prompt.text)
        text = self.processor.apply_chat_template([turn], add_generation_prompt=True)
        return text + (reply_start and self.reply_text(reply_start))

    @functools.cached_property
    def _reply_gap(self) -> str:
        return "" if self.chat_text(Prompt((), "?"))[-1].isspace() else " "

    def reply_text(self, reply: str) -> str:
        """As it follows a prompt."""
        return self._reply_gap + self.as_text(reply)

    def needs_start_token(self, text: str) -> bool:
        start = self.processor.tokenizer.bos_token
        return not (start and text.startswith(start))

    def text_of(self, ids: list[int]) -> str:
        return self.processor.tokenizer.decode(ids, skip_special_tokens=True).strip()

    def has_ended(self, written: list[int]) -> bool:
        """By its own choice, or because it has given its answer."""
        closes = "</answer>" in self.text_of(written[-_CLOSING_TOKENS:])
        return written[-1] in self.end_tokens or (closes and bool(_GIVEN_ANSWER.search(self.text_of(written))))


def load_model(spec: LocalSpec) -> Loaded:
    """An adapter is merged into its base, so that a tuned model runs like any other."""
    from transformers import AutoModelForImageTextToText, AutoProcessor

    with loading(spec.name, "an image-text model"):
        processor = AutoProcessor.from_pretrained(spec.base.folder, trust_remote_code=False)
        model = AutoModelForImageTextToText.from_pretrained(
            spec.base.folder, dtype=usual_dtype(spec.device), use_safetensors=True, trust_remote_code=False
        )
        if spec.adapter:
            from peft import PeftModel

            model = PeftModel.from_pretrained(model, spec.adapter.folder, torch_device="cpu").merge_and_unload()
        model = model.to(spec.device).eval()
    if model.config.model_type in TILING_FAMILIES and not spec.tiling:
        images = processor.image_processor
        images.do_image_splitting, images.size = False, dict(images.max_image_size)
    return Loaded(spec, processor, model)
