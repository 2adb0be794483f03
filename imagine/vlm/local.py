"""Any transformers image-text model, on CUDA, MPS or a CPU."""

import hashlib
import time
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import torch

from imagine.devices import usual_dtype, with_fast_linears
from imagine.files import digest
from imagine.images import decode
from imagine.vlm.model import Halt, Reply, Request
from imagine.weights.checkpoints import Checkpoint
from imagine.weights.loading import loading

TILING_FAMILIES = ("idefics3", "smolvlm")
_REMEMBERED_TILES = 256
_ANSWER_OPENING = {False: "Answer:", True: "<answer>"}


class LocalModel:
    concurrency = 1

    def __init__(self, checkpoint: Checkpoint, device: str, tiling: bool) -> None:
        from transformers import AutoModelForImageTextToText, AutoProcessor

        with loading(checkpoint.name, "an image-text model"):
            self._processor = AutoProcessor.from_pretrained(checkpoint.folder, trust_remote_code=False)
            model = AutoModelForImageTextToText.from_pretrained(
                checkpoint.folder, dtype=usual_dtype(device), use_safetensors=True, trust_remote_code=False
            )
            self._model = with_fast_linears(model.to(device).eval())
        if self._model.config.model_type in TILING_FAMILIES:
            _remember_tiles(self._model.model)
            if not tiling:
                images = self._processor.image_processor
                images.do_image_splitting, images.size = False, dict(images.max_image_size)
        specials = getattr(self._processor.tokenizer, "added_tokens_decoder", {}).values()
        self._special_tokens = [token.content for token in specials if token.special]

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._answer(request) for request in requests]

    @torch.no_grad()
    def _answer(self, request: Request) -> Reply:
        started = time.perf_counter()
        try:
            text, written, cut_off, scores = "", 0, False, None
            inputs = self._inputs(request)
            if request.reason_first or not request.score_letters:
                text, written, cut_off = self._generate(inputs, request)
            if request.score_letters:
                reasoning = self._as_text(text.partition("<answer>")[0].strip())
                scores = self._score(
                    request, f"{reasoning}\n" * bool(reasoning) + _ANSWER_OPENING[request.reason_first]
                )
        except torch.OutOfMemoryError as error:
            raise Halt(
                "The GPU ran out of memory. Free some, or lower --set image_size, and start a new run."
            ) from error
        except (RuntimeError, ValueError, IndexError) as error:
            return Reply(error=f"{type(error).__name__}: {str(error)[:300]}")
        return Reply(text, cut_off, None, scores, inputs["input_ids"].shape[1], written, time.perf_counter() - started)

    def _as_text(self, text: str) -> str:
        """A question that mentions `<image>` must not be taken to hold one."""
        for token in self._special_tokens if "<" in text or "[" in text else ():
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    def _inputs(self, request: Request, reply_start: str = "") -> Any:
        prompt = request.prompt
        content = [{"type": "image"} for _ in prompt.images] + [{"type": "text", "text": self._as_text(prompt.text)}]
        text = self._processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
        text += " " * bool(reply_start and not text[-1].isspace()) + reply_start
        images = [decode(image.content, image.name) for image in prompt.images]
        start = self._processor.tokenizer.bos_token
        inputs = self._processor(
            text=[text],
            images=[images] if images else None,
            return_tensors="pt",
            add_special_tokens=not (start and text.startswith(start)),
        )
        return inputs.to(self._model.device, self._model.dtype)

    def _generate(self, inputs: Any, request: Request) -> tuple[str, int, bool]:
        sampling = (
            {"do_sample": True, "temperature": request.temperature} if request.temperature else {"do_sample": False}
        )
        # Seeded by the prompt, so that a resumed run samples what an uninterrupted one would.
        torch.manual_seed(int(digest(request.prompt.text, [image.name for image in request.prompt.images])[:12], 16))
        written = self._model.generate(**inputs, max_new_tokens=request.max_tokens, **sampling)[
            0, inputs["input_ids"].shape[1] :
        ]
        ends = self._model.generation_config.eos_token_id
        finished = written[-1].item() in (ends if isinstance(ends, list) else [ends])
        text = self._processor.tokenizer.decode(written, skip_special_tokens=True).strip()
        return text, len(written), len(written) == request.max_tokens and not finished

    def _score(self, request: Request, reply_start: str) -> dict[str, float]:
        """Each letter's log-probability as the next token, with or without a space, among the letters alone."""
        logits = self._model(**self._inputs(request, reply_start)).logits[0, -1].float()
        spellings = [
            {
                tokens[-1]
                for form in (letter, f" {letter}")
                if (tokens := self._processor.tokenizer.encode(form, add_special_tokens=False))
            }
            for letter in request.score_letters
        ]
        scores = torch.stack([logits[list(tokens)].logsumexp(dim=0) for tokens in spellings]).log_softmax(dim=0)
        return dict(zip(request.score_letters, scores.tolist(), strict=True))


def _remember_tiles(model: Any) -> None:
    """The vision tower is most of a SmolVLM's cost, and a scene's questions show the same images."""
    encode, remembered = model.get_image_features, OrderedDict[str, Any]()

    def encode_once(
        pixel_values: torch.Tensor, pixel_attention_mask: torch.Tensor | None = None, **options: Any
    ) -> Any:
        outputs = []
        for index in range(pixel_values.shape[1]):
            tile = pixel_values[:, index : index + 1]
            mask = None if pixel_attention_mask is None else pixel_attention_mask[:, index : index + 1]
            key = hashlib.sha256(tile.float().cpu().numpy().tobytes()).hexdigest()
            if key not in remembered:
                output = encode(tile, mask, **options)
                remembered[key] = type(output)(pooler_output=output.pooler_output)
            remembered.move_to_end(key)
            outputs.append(remembered[key])
        while len(remembered) > _REMEMBERED_TILES:
            remembered.popitem(last=False)
        return type(outputs[0])(
            pooler_output=[torch.cat([part for output in outputs for part in output.pooler_output])]
        )

    model.get_image_features = encode_once
