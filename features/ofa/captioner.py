"""Pictures in, sentences out, with the makers' prompt, preprocessing and search."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from transformers import GenerationConfig

from ...corpus.errors import SidelightError
from .checkpoint import Checkpoint, read_checkpoint
from .generation import TextGenerator

PROMPT = " what does the image describe?"
_MEAN = _STD = 0.5


class OfaCaptioner:
    """Captions of at most `max_tokens` tokens, from the OFA checkpoint in `folder`.

    The makers search with 5 beams for 16 tokens. One beam is greedy search.
    """

    def __init__(self, folder: Path, device: torch.device, *, max_tokens: int, beams: int) -> None:
        if beams < 1:
            raise SidelightError(f"OFA cannot search with {beams} beams. Ask for 1 or more.")
        checkpoint = read_checkpoint(folder)
        self._config = checkpoint.config
        longest = self._config.max_position_embeddings - 1
        if not 1 <= max_tokens <= longest:
            raise SidelightError(
                f"OFA cannot write captions of {max_tokens} tokens. Ask for 1 to {longest}."
            )
        self._device = device
        self._tokenizer = checkpoint.tokenizer
        self._network = checkpoint.network.to(device)
        self._generator = TextGenerator(self._network.decoder).eval()
        self._prompt = prompt_tokens(checkpoint).to(device)
        self._search = _search(checkpoint, max_tokens=max_tokens, beams=beams)

    @torch.inference_mode()
    def caption(self, pictures: Sequence[Image.Image]) -> list[str]:
        """A caption for each RGB picture, in order. The pictures run as one batch."""
        if not pictures:
            return []
        pixels = to_pixels(pictures, side=self._config.patch_image_size).to(self._device)
        start = torch.full((len(pictures), 1), self._config.bos_token_id, device=self._device)
        # No model meets the protocol that transformers gives as the type of `self` here.
        tokens = self._generator.generate(  # pyright: ignore[reportAttributeAccessIssue]
            start,
            generation_config=self._search,
            memory=self._network.read(pixels, self._prompt),
        )
        return [text.strip() for text in self._tokenizer.decode_batch(tokens.tolist())]


def to_pixels(pictures: Sequence[Image.Image], *, side: int) -> Tensor:
    """RGB pictures, each stretched to a square, as (pictures, 3, side, side) from -1 to 1."""
    squares = [picture.resize((side, side), Image.Resampling.BICUBIC) for picture in pictures]
    pixels = torch.from_numpy(np.stack([np.asarray(square) for square in squares]))
    return (pixels.permute(0, 3, 1, 2).contiguous() / 255 - _MEAN) / _STD


def prompt_tokens(checkpoint: Checkpoint) -> Tensor:
    words = checkpoint.tokenizer.encode(PROMPT).ids
    return torch.tensor([checkpoint.config.bos_token_id, *words, checkpoint.config.eos_token_id])


def _search(checkpoint: Checkpoint, *, max_tokens: int, beams: int) -> GenerationConfig:
    config = checkpoint.config
    # Past the vocabulary file lie OFA's codes for pixels and box corners, which spell no words.
    codes = list(range(checkpoint.tokenizer.get_vocab_size(), config.vocab_size))
    return GenerationConfig(
        do_sample=False,
        num_beams=beams,
        no_repeat_ngram_size=3,
        max_new_tokens=max_tokens + 1,  # and the end token
        suppress_tokens=codes or None,
        bos_token_id=config.bos_token_id,
        pad_token_id=config.pad_token_id,
        eos_token_id=config.eos_token_id,
        forced_eos_token_id=config.eos_token_id,
        use_cache=True,
    )
