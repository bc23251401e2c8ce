"""A post with its entities and relations, and its JSON form."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .atomic import write_text
from .errors import SidelightError

UNRELATED = "None"
# What a prediction with OCR gains.
IMAGE_FIELDS = ("image_text", "image_entities")
MAX_CHARACTERS, MAX_PICTURES = 500_000, 20
_BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u200e\u200f\ufeff"


class _Unlabelled(tuple[Any, ...]):
    """Empty like `()`, but nobody has looked for what it would hold."""


UNLABELLED = _Unlabelled()


@dataclass(frozen=True)
class Entity:
    """Offsets count code points, end excluded. `label` is None where the type is not known."""

    start: int
    end: int
    label: str | None = None
    score: float | None = None
    text: str = field(default="", compare=False)

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end


@dataclass(frozen=True)
class Relation:
    """`head` and `tail` index the post's entities."""

    head: int
    tail: int
    label: str
    score: float | None = None


@dataclass(frozen=True)
class Post:
    """`extra` holds the fields that Sidelight does not use, which pass through unchanged.

    A post that is given no `entities` is unlabelled, and one given `()` is labelled with none.
    The same holds for `relations`. `image` is one picture's name, or several. With
    `labelled_types`, an entity of any other type may be in the text, unmarked.
    """

    text: str
    id: str | int | None = None
    image: str | tuple[str, ...] | None = None
    entities: tuple[Entity, ...] = UNLABELLED
    relations: tuple[Relation, ...] = UNLABELLED
    extra: Mapping[str, Any] = field(default_factory=dict)
    labelled_types: tuple[str, ...] | None = None
    entities_labelled: bool = field(init=False)
    relations_labelled: bool = field(init=False)

    def __post_init__(self) -> None:
        if len(self.text) > MAX_CHARACTERS:
            raise SidelightError(
                f"the text has {len(self.text):,} characters, and the limit is "
                f"{MAX_CHARACTERS:,}. Split it into several posts."
            )
        if isinstance(self.image, list):
            object.__setattr__(self, "image", tuple(self.image))
        check_picture_count(len(self.images))
        for entity in self.entities:
            if not 0 <= entity.start < entity.end <= len(self.text):
                raise SidelightError(
                    f"the entity {entity.start}-{entity.end} is empty or outside the text, which "
                    f"has {len(self.text)} characters. Offsets count code points, end excluded."
                )
        for relation in self.relations:
            ends = {relation.head, relation.tail}
            if len(ends) < 2 or not all(0 <= end < len(self.entities) for end in ends):
                raise SidelightError(
                    f"a relation joins entities {relation.head} and {relation.tail}, but head and "
                    f"tail must be two different indices among {len(self.entities)} entities, "
                    "counted from 0."
                )
        for name in ("entities", "relations"):
            labelled = not isinstance(getattr(self, name), _Unlabelled)
            object.__setattr__(self, f"{name}_labelled", labelled)
        if self.entities_labelled:
            object.__setattr__(self, "entities", tuple(map(self._trimmed, self.entities)))

    def _trimmed(self, entity: Entity) -> Entity:
        """With its text, and without the white space that a selection drags along."""
        text, start = self.text[entity.start : entity.end], entity.start
        if trimmed := text.strip(_BLANKS):
            text, start = trimmed, start + len(text) - len(text.lstrip(_BLANKS))
        return Entity(start, start + len(text), entity.label, entity.score, text)

    @property
    def images(self) -> tuple[str, ...]:
        return (
            (self.image,) if self.image and isinstance(self.image, str) else tuple(self.image or ())
        )

    @property
    def image_text(self) -> str | None:
        """Of a prediction with OCR: the lines of text in the post's pictures."""
        return self.extra.get("image_text")

    @property
    def image_entities(self) -> tuple[Entity, ...]:
        """Of a prediction with OCR: the entities in `image_text`, which their offsets slice."""
        entities = self.extra.get("image_entities")
        return Post.from_dict({"text": self.image_text or "", "entities": entities}).entities

    @property
    def is_typed(self) -> bool:
        """Whether it has entity labels, each with a type, and so can teach or test a tagger."""
        return self.entities_labelled and all(e.label is not None for e in self.entities)

    def is_labelled_for(self, label: str | None) -> bool:
        return self.labelled_types is None or label in self.labelled_types

    def with_entities(self, keeps: Callable[[Entity], bool]) -> "Post":
        """The relations of an entity go with it."""
        kept = [index for index, entity in enumerate(self.entities) if keeps(entity)]
        indices = {old: new for new, old in enumerate(kept)}
        relations = tuple(
            replace(r, head=indices[r.head], tail=indices[r.tail])
            for r in self.relations
            if r.head in indices and r.tail in indices
        )
        return replace(self, entities=tuple(self.entities[n] for n in kept), relations=relations)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Post":
        if not isinstance(fields, Mapping):
            raise SidelightError(
                f'a post is an object such as {{"text": "…"}}, not {fields!r:.40}.'
            )
        if isinstance(fields.get("entities"), Mapping):  # A tweet's hashtags and links.
            fields = {**fields, "original_entities": fields["entities"], "entities": None}
        entities, relations = (optional(fields, k, list, tuple) for k in ("entities", "relations"))
        return cls(
            text=required(fields, "text", str),
            id=optional(fields, "id", str, int),
            image=_image(optional(fields, "image", str, list, tuple)),
            entities=UNLABELLED if entities is None else tuple(map(_entity, entities)),
            relations=UNLABELLED if relations is None else tuple(map(_relation, relations)),
            extra={key: value for key, value in fields.items() if key not in _OWN_FIELDS},
            labelled_types=_types(optional(fields, "labelled_types", list, tuple)),
        )

    def to_dict(self) -> dict[str, Any]:
        entities = [
            {"start": e.start, "end": e.end, "label": e.label}
            | ({} if e.score is None else {"text": e.text, "score": e.score})
            for e in self.entities
        ]
        relations = [
            {"head": r.head, "tail": r.tail, "label": r.label}
            | ({} if r.score is None else {"score": r.score})
            for r in self.relations
        ]
        named = {
            "id": self.id,
            "text": self.text,
            "image": list(self.image) if isinstance(self.image, tuple) else self.image,
            "entities": entities if self.entities_labelled else None,
            "relations": relations if self.relations_labelled else None,
            "labelled_types": self.labelled_types and list(self.labelled_types),
        }
        return {**{key: value for key, value in named.items() if value is not None}, **self.extra}

    def to_json(self) -> str:
        return json_line(self.to_dict())


_OWN_FIELDS = {"id", "text", "image", "entities", "relations", "labelled_types"}
_KIND_NAMES = {str: "text", int: "a whole number", float: "a number", list: "a list"}


def check_picture_count(count: int) -> None:
    if count > MAX_PICTURES:
        raise SidelightError(f"the post has {count} pictures, and the limit is {MAX_PICTURES}.")


def _image(value: Any) -> str | tuple[str, ...] | None:
    if isinstance(value, list | tuple):
        if not all(name is None or type(name) in (str, int) for name in value):
            raise SidelightError(f'"image" must be a name or a list of names, not {value!r:.40}.')
        value = tuple(str(name) for name in value if name not in (None, ""))
    return value or None


def _types(value: Any) -> tuple[str, ...] | None:
    if value is not None and not (value and all(isinstance(label, str) for label in value)):
        raise SidelightError(f'"labelled_types" must list one type or more, not {value!r:.40}.')
    return value and tuple(label.strip() for label in value)


def _entity(fields: Any) -> Entity:
    return Entity(
        required(fields, "start", int),
        required(fields, "end", int),
        (optional(fields, "label", str) or "").strip() or None,
        optional(fields, "score", float, int),
    )


def _relation(fields: Any) -> Relation:
    return Relation(
        required(fields, "head", int),
        required(fields, "tail", int),
        required(fields, "label", str).strip(),
        optional(fields, "score", float, int),
    )


def lists_unrelated(posts: Iterable[Post]) -> bool:
    """If a corpus lists its unrelated pairs, a pair that it does not list is unlabelled."""
    return any(relation.label == UNRELATED for post in posts for relation in post.relations)


def as_whole(value: Any) -> Any:
    """3.0 and "3" become 3, as pandas and spreadsheets write it. All else stays."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 19 else value


def optional(fields: Any, key: str, *kinds: type) -> Any:
    """A field of a JSON object, which may be absent or null but not of another kind."""
    if not isinstance(fields, Mapping):
        raise SidelightError(f'expected an object with "{key}", found {fields!r:.40}.')
    value = fields.get(key)
    if int in kinds and not isinstance(value, kinds):
        value = as_whole(value)
    if value is not None and (isinstance(value, bool) or not isinstance(value, kinds)):
        kind = _KIND_NAMES.get(kinds[0], "an object")
        raise SidelightError(f'"{key}" must be {kind}, not {value!r:.40}.')
    return value


def required(fields: Any, key: str, *kinds: type) -> Any:
    value = optional(fields, key, *kinds)
    if value is None:
        raise SidelightError(f'"{key}" is missing. The fields are: {", ".join(map(str, fields))}.')
    return value


def json_line(value: Any) -> str:
    """JSON that any UTF-8 stream takes: half an emoji, as truncated tweets have, stays escaped."""
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace").decode()


def write_posts(path: Path, posts: Iterable[Post]) -> None:
    write_text(path, "".join(post.to_json() + "\n" for post in posts))


def load_posts(path: Path) -> list[Post]:
    """The posts of a file from `write_posts`, exactly as they were."""
    with path.open(encoding="utf-8") as lines:
        return [Post.from_dict(json.loads(line)) for line in lines]
