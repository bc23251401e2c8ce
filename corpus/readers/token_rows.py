"""Hugging Face rows: a list of tokens, and a list of their tags."""

from typing import Any

from ..errors import SidelightError
from ..post import as_whole, optional
from ..tags import is_tag, join_tokens, tags_to_spans
from .reading import Reading

_TOKENS, _TAGS = ("tokens", "words"), ("ner_tags", "ner")
# These may hold other things too, such as a post's hashtags.
_PERHAPS_TAGS = ("tags", "labels")
TAG_KEYS = _TAGS + _PERHAPS_TAGS


def matches(row: Any, reading: Reading) -> bool:
    if not isinstance(row, dict) or not any(isinstance(row.get(key), list) for key in _TOKENS):
        return False
    return "text" not in row or _tags_key(row) in (_TAGS if reading.unlabelled else TAG_KEYS)


def as_native(row: dict[str, Any], reading: Reading) -> dict[str, Any]:
    tokens_key = next(key for key in _TOKENS if isinstance(row.get(key), list))
    tags_key = _tags_key(row) or _TAGS[0]
    tokens, tags = row[tokens_key], optional(row, tags_key, list)
    if not all(isinstance(token, str) for token in tokens):
        raise SidelightError(f'"{tokens_key}" must be a list of texts.')
    if tags is not None and len(tags) != len(tokens):
        raise SidelightError(f"there are {len(tokens)} tokens and {len(tags)} tags.")
    text, entities = join_tokens(tokens, tags_to_spans([_name(tag, reading) for tag in tags or ()]))
    rest = {key: value for key, value in row.items() if key not in (tokens_key, tags_key)}
    if rest.get("text") not in (None, text):
        rest["original_text"] = rest["text"]
    # Each span quotes its text, so that no other unit of offsets is tried.
    spans = [
        {"start": e.start, "end": e.end, "label": e.label, "text": text[e.start : e.end]}
        for e in entities
    ]
    return rest | {"text": text} | ({} if tags is None else {"entities": spans})


def _tags_key(row: dict[str, Any]) -> str | None:
    def are_tags(values: Any) -> bool:
        return bool(isinstance(values, list) and values) and all(
            type(tag) is int or is_tag(str(tag)) for tag in values
        )

    keys = [key for key in _TAGS if key in row] + [k for k in _PERHAPS_TAGS if are_tags(row.get(k))]
    return keys[0] if keys else None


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
