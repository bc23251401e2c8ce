"""Captions from any of transformers' image-to-text models."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from transformers import AutoModelForImageTextToText, AutoProcessor

from .extractors.captions import Captioning
from .pretrained import load_pretrained
from .runtime import Runtime, has_bfloat16, pack_linears
from .weights import loading


class TransformersCaptioner:
    """A chat model, which is given the prompt, or a plain captioner such as BLIP, which is not."""

    def __init__(
        self, settings: Captioning, folder: Path, setting: str, device: torch.device
    ) -> None:
        self.settings = settings
        self.runtime = Runtime.of(settings.precision, device)
        if self.runtime.dtype == torch.float16 and has_bfloat16(device):  # Which cannot overflow.
            self.runtime = replace(self.runtime, dtype=torch.bfloat16)
        self.model = self.runtime.prepare(
            load_pretrained(AutoModelForImageTextToText, folder, setting)
        )
        # Other families read their layers' weights directly, or have not been checked in 8 bits.
        if self.model.config.model_type in ("idefics3", "smolvlm"):
            self.runtime.quantise_linears(self.model.model.vision_model)
            pack_linears(self.model)
        self.prompt = None
        with loading(folder, setting):
            self.processor: Any = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
            images = self.processor.image_processor
        if getattr(images, "do_image_splitting", False):
            # One tile and not seventeen: a sentence needs no more.
            images.do_image_splitting = False
            images.size = type(images.size)(**dict(images.max_image_size))
        if getattr(self.processor, "chat_template", None):
            content = [{"type": "image"}, {"type": "text", "text": settings.prompt}]
            self.prompt = self.processor.apply_chat_template(
                [{"role": "user", "content": content}], add_generation_prompt=True
            )

    @torch.inference_mode()
    def __call__(self, pictures: Sequence[Image.Image]) -> list[str]:
        if self.prompt:
            inputs = self.processor(
                images=[[picture] for picture in pictures],
                text=[self.prompt] * len(pictures),
                padding=True,
                padding_side="left",
                return_tensors="pt",
            )
        else:
            inputs = self.processor(images=list(pictures), return_tensors="pt")
        echoed = self.prompt and not self.model.config.is_encoder_decoder
        start = inputs["input_ids"].shape[1] if echoed else 0

        def texts(tokens: Tensor) -> list[str]:
            return self.processor.batch_decode(tokens[:, start:], skip_special_tokens=True)

        def past_a_sentence(tokens: Tensor, *_: Any, **__: Any) -> Tensor:
            ended = [first_sentence(text) != text.strip() for text in texts(tokens)]
            return torch.tensor(ended, device=tokens.device)

        # With several beams, what follows the sentence still decides among them. And a GPU would
        # wait for the host at each token.
        stops_early = self.settings.beams == 1 and not self.runtime.batched
        tokens = self.model.generate(
            **inputs.to(device=self.runtime.device, dtype=self.runtime.dtype),
            stopping_criteria=[past_a_sentence] if stops_early else [],
            max_new_tokens=self.settings.max_tokens,
            num_beams=self.settings.beams,
            do_sample=False,
        )
        return [first_sentence(text) for text in texts(tokens)]


def first_sentence(text: str) -> str:
    # A stop after a capital, or a capital and one letter, is an abbreviation's: U.S., St.
    end = r"(?<=[.!?])(?<![A-Z]\.)(?<![A-Z][a-z]\.)\s|\n"
    return re.split(end, text.strip(), maxsplit=1)[0]
