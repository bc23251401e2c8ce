"""Refusing a text encoder from its small files, before hours go into pictures. No torch."""

import json
from pathlib import Path

from ..corpus.encoders import check_family
from ..corpus.errors import SidelightError

# The presets' encoders, which need no question to the hub.
_KNOWN = {
    *(f"FacebookAI/{name}" for name in ("roberta-base", "roberta-large")),
    *(f"FacebookAI/{name}" for name in ("xlm-roberta-base", "xlm-roberta-large")),
    *(f"google-bert/{name}" for name in ("bert-base-uncased", "bert-large-cased")),
}
_PYTHON_TOKENIZERS = ("BertJapaneseTokenizer", "FlaubertTokenizer", "XLMTokenizer")
_NEEDED = {
    "weights": ("*.safetensors", "pytorch_model*.bin"),
    "tokenizer": ("tokenizer.json", "vocab.*", "*.model"),
}


def check_encoder(name: str, project: Path = Path(), *, prefix: bool = False) -> None:
    """Passes where the hub cannot be reached, since that says nothing of the encoder."""
    folder = project / Path(name).expanduser()
    if folder.is_dir():
        config = folder / "config.json"
        for part, patterns in _NEEDED.items():
            if not any(any(folder.glob(pattern)) for pattern in patterns):
                raise SidelightError(
                    f"model.encoder is {name}, which has no {part}. Add its files."
                )
    elif name in _KNOWN or (config := _hub_config(name)) is None:
        return
    try:
        settings = json.loads(config.read_bytes())
        _, tokenizer = settings["model_type"], settings.get("tokenizer_class")
    except (OSError, ValueError, KeyError, TypeError):
        raise SidelightError(
            f"model.encoder is {name}, which has no config.json of a transformers model."
        ) from None
    check_family(settings, prefix=prefix)
    if tokenizer in _PYTHON_TOKENIZERS:
        raise SidelightError(
            f"model.encoder is {name}, whose {tokenizer} has no form that the tokenizers library "
            "runs. Use another encoder, such as FacebookAI/roberta-base."
        )


def _hub_config(name: str) -> Path | None:
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, "config.json")
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, "config.json"))
    except Exception as error:
        status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
        status = getattr(getattr(error, "response", None), "status_code", status)
        if isinstance(error, errors.HFValidationError) or status in (401, 403, 404):
            raise SidelightError(
                f"model.encoder is {name}, which is no folder in the project and no model that "
                "Hugging Face gives out. Check the name."
            ) from None
        return None
