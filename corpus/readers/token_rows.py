"""Hugging Face rows: `tokens` and `ner_tags`, or `words` and `ner`."""

from typing import Any

from ..errors import SidelightError
from ..post import as_whole, optional
from ..tags import join_tokens, tags_to_spans
from .reading import Reading

_TOKENS, _TAGS = ("tokens", "words"), ("ner_tags", "ner")


def matches(row: Any) -> bool:
    if not isinstance(row, dict) or not any(isinstance(row.get(key), list) for key in _TOKENS):
        return False
    return "text" not in row or any(key in row for key in _TAGS)


def as_native(row: dict[str, Any], reading: Reading) -> dict[str, Any]:
    tokens_key = next(key for key in _TOKENS if isinstance(row.get(key), list))
    tags_key = next((key for key in _TAGS if key in row), _TAGS[0])
    tokens, tags = row[tokens_key], optional(row, tags_key, list)
    if not all(isinstance(token, str) for token in tokens):
        raise SidelightError(f'"{tokens_key}" must be a list of texts.')
    if tags is None and not reading.unlabelled:
        raise SidelightError(f'"{tokens_key}" needs its tags beside it, in "ner_tags" or "ner".')
    if tags is not None and len(tags) != len(tokens):
        raise SidelightError(f"there are {len(tokens)} tokens and {len(tags)} tags.")
    text, entities = join_tokens(tokens, tags_to_spans([_name(tag, reading) for tag in tags or ()]))
    rest = {key: value for key, value in row.items() if key not in (tokens_key, tags_key)}
    spans = [{"start": e.start, "end": e.end, "label": e.label} for e in entities]
    return rest | {"text": text, "entities": spans}


def _name(tag: Any, reading: Reading) -> str:
    if type(tag := as_whole(tag)) is not int:
        return str(tag)
    if reading.tags is None and reading.unlabelled:
        return "O"
    if reading.tags is None or not 0 <= tag < len(reading.tags):
        raise SidelightError(
            f"the tag {tag} has no name. List all names in order, as --tags O,B-PER,I-PER or as "
            "corpus.tags in params.yaml."
        )
    return reading.tags[tag]
