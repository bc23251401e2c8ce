"""The Python API: a trained model at work on new posts."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..batching.model import Model
from ..batching.pictures import PictureTable
from ..batching.predict import Predictor
from ..corpus.errors import SidelightError
from ..corpus.pictures import PictureSource, open_picture
from ..corpus.post import Entity, Post
from ..features.live import LiveExtractors, Seen, Shown
from ..features.pretrained import choose_device
from ..features.record import Extract
from ..features.visuals import Sighting
from .interruption import make_interruptible
from .model_files import find_model
from .requests import Request, RequestMaker

_POSTS_AT_ONCE, _PICTURES_AT_ONCE, _CHARACTERS_AT_ONCE = 256, 8, 200_000
# Reposts share pictures, and they tend to come close together.
_PICTURES_REMEMBERED = 64
_RELATIONS_ONLY = (
    "This model finds relations only. Give it the entities, or load it with an entity model: "
    "load(entity_model, relations=this), or --relations."
)


@dataclass(frozen=True)
class Result:
    """With a `problem`, the post was read without something that the model needs."""

    post: Post
    sighting: Sighting | None = None
    problem: str | None = None


class _Reader:
    """One model with its extractors."""

    def __init__(self, model: Model, device: str, loaded: dict[str, Extract]) -> None:
        self.model, self.extractors = model, LiveExtractors(model.extractors, device, loaded)
        make_interruptible(model.network)
        self._recent: dict[str, Seen | None] = {}

    def see(self, shown: Sequence[Shown]) -> list[Seen | None]:
        if not self.model.extractors:
            return [None] * len(shown)
        keys = [_fingerprint(item) for item in shown]
        recent = self._recent  # Another thread may replace it meanwhile.
        new = {key: item for key, item in zip(keys, shown, strict=True) if key not in recent}
        known = recent | dict(zip(new, self.extractors(list(new.values())), strict=True))
        self._recent = dict(list(known.items())[-_PICTURES_REMEMBERED:])
        return [known[key] for key in keys]

    def read(self, posts: Sequence[Post], seen: Sequence[Seen | None], *, find: bool) -> list[Post]:
        """With `find`, the model's own entities; otherwise the relations among the posts' own."""
        visuals = {str(place): own.visuals for place, own in enumerate(seen) if own}
        table = PictureTable(visuals.__getitem__, self.model.network.widths, self.model.device)
        keys = [str(place) if own else None for place, own in enumerate(seen)]
        predictions = Predictor(self.model, table)(posts, keys, find=find, relate_given=not find)
        return [prediction.post for prediction in predictions]


class Extractor:
    """Finds entities and relations in posts. `sidelight.load` makes one."""

    def __init__(
        self, model: Model, relations: Model | None = None, *, device: str = "auto"
    ) -> None:
        loaded: dict[str, Extract] = {}
        self._readers = [_Reader(own, device, loaded) for own in (model, relations) if own]
        self._tagger = self._readers[0] if model.network.entities else None
        self._relater = self._readers[-1] if (relations or model).network.relations else None

    @property
    def entity_labels(self) -> tuple[str, ...]:
        return self._tagger.model.network.labels.entities if self._tagger else ()

    @property
    def relation_labels(self) -> tuple[str, ...]:
        return self._relater.model.network.labels.relations if self._relater else ()

    @property
    def takes_captions(self) -> bool:
        """Whether it was trained on imported captions, and so can be given one."""
        return any(reader.extractors.takes_captions for reader in self._readers)

    def needs_pixels(self, has_caption: bool = False) -> bool:
        return any(reader.extractors.needs_pixels(has_caption) for reader in self._readers)

    def extract(
        self,
        text: str,
        image: PictureSource | None = None,
        *,
        caption: str | None = None,
        entities: Iterable[Entity | Mapping[str, Any]] | None = None,
        min_score: float = 0.0,
    ) -> Post:
        """One post. With `entities`, the model relates those and seeks no others."""
        request = self.request(text, image, caption=caption, entities=entities, min_score=min_score)
        return _or_raise(self.run([request])[0])

    def extract_all(
        self,
        posts: Iterable[str | Post | Mapping[str, Any]],
        *,
        images: str | os.PathLike[str] | None = None,
        min_score: float = 0.0,
    ) -> Iterator[Post]:
        """Many posts, batched and in order. `images` is a folder to find their pictures in."""
        if isinstance(posts, str | Mapping):
            raise SidelightError("extract_all takes many posts. For one, call extract.")
        maker = RequestMaker(images=None if images is None else Path(images), min_score=min_score)
        for chunk in self.chunks(map(maker, posts), lambda request: request):
            yield from map(_or_raise, self.run(chunk))

    def request(
        self,
        text: str,
        image: PictureSource | None = None,
        *,
        caption: str | None = None,
        entities: Iterable[Entity | Mapping[str, Any]] | None = None,
        min_score: float = 0.0,
    ) -> Request:
        """Check one post's arguments against what this model can do."""
        if caption is not None and not self.takes_captions:
            raise SidelightError(
                "This model was not trained on imported captions, so it takes none. Leave it out."
            )
        if entities is None and not self._tagger:
            raise SidelightError(_RELATIONS_ONLY)
        if entities is not None and not self._relater:
            raise SidelightError("This model finds no relations, so it takes no entities.")
        spans = (
            None
            if entities is None
            else [vars(e) if isinstance(e, Entity) else e for e in entities]
        )
        request = RequestMaker(min_score=min_score)(
            {"text": text, "image": image, "entities": spans}
        )
        return replace(request, caption=caption, keep_entities=entities is not None)

    def chunks(
        self, items: Iterable[Any], request_of: Callable[[Any], Request | None]
    ) -> Iterator[list[Any]]:
        """As many items at once as batch well and fit in little memory."""
        chunk, pictures, characters = [], 0, 0
        for item in items:
            chunk.append(item)
            if request := request_of(item):
                pictures += self.opens(request)
                characters += len(request.post.text)
            if (
                len(chunk) >= _POSTS_AT_ONCE
                or pictures >= _PICTURES_AT_ONCE
                or characters >= _CHARACTERS_AT_ONCE
            ):
                yield chunk
                chunk, pictures, characters = [], 0, 0
        if chunk:
            yield chunk

    def run(self, requests: Sequence[Request]) -> list[Result]:
        """One batch. The command line and the server come through here too."""
        shown, problems = [], []
        for request in requests:
            picture, problem = None, None
            try:
                if request.picture is not None and self.opens(request):
                    if isinstance(request.picture, SidelightError):
                        raise request.picture
                    picture = open_picture(request.picture)
            except SidelightError as error:
                problem = str(error)
            if not self.can_read(request):
                problem = _RELATIONS_ONLY
            shown.append(Shown(picture, request.caption))
            problems.append(problem)
        seen = {reader: reader.see(shown) for reader in self._readers}
        posts = [request.post for request in requests]

        def update(reader: _Reader, places: list[int], *, find: bool) -> None:
            own = reader.read(
                [posts[p] for p in places], [seen[reader][p] for p in places], find=find
            )
            for place, post in zip(places, own, strict=True):
                posts[place] = post

        everything = range(len(posts))
        tagged = [p for p in everything if self._tagger and not requests[p].keep_entities]
        if self._tagger:
            update(self._tagger, tagged, find=True)
        if self._relater:
            related = set(tagged if self._relater is self._tagger else ())
            update(self._relater, [p for p in everything if p not in related], find=False)
        sightings = [
            next((own.sighting for own in views if own), None)
            for views in zip(*seen.values(), strict=True)
        ]
        return [
            Result(above_score(post, request.min_score), sighting, problem)
            for post, request, sighting, problem in zip(
                posts, requests, sightings, problems, strict=True
            )
        ]

    def can_read(self, request: Request) -> bool:
        return self._tagger is not None or request.post.entities_labelled

    def opens(self, request: Request) -> bool:
        """Whether the answer depends on the request's picture."""
        return request.picture is not None and self.needs_pixels(request.caption is not None)


def load(
    model: str | os.PathLike[str],
    relations: str | os.PathLike[str] | None = None,
    *,
    device: str = "auto",
    trust_code: bool = False,
) -> Extractor:
    """Load a model from its folder or its Hugging Face name.

    `relations` is a second model, which relates the first one's entities. `trust_code` allows a
    model to import the fusion that it names, which is running someone's code.
    """
    folders = [find_model(name) for name in (model, relations) if name is not None]
    first, *rest = (
        Model.load(own, choose_device(device), trust_code=trust_code).packed() for own in folders
    )
    if rest and not (first.network.entities and rest[0].network.relations):
        raise SidelightError(
            f"Of two models, the first ({model}) must find entities and the second ({relations}) "
            "relations. Check their order."
        )
    return Extractor(first, *rest, device=device)


def above_score(post: Post, minimum: float) -> Post:
    """Without what scores less, and without the relations of an entity that goes."""
    kept = [p for p, e in enumerate(post.entities) if e.score is None or e.score >= minimum]
    places = {old: new for new, old in enumerate(kept)}
    relations = tuple(
        replace(r, head=places[r.head], tail=places[r.tail])
        for r in post.relations
        if r.head in places and r.tail in places and (r.score or 0) >= minimum
    )
    return replace(post, entities=tuple(post.entities[p] for p in kept), relations=relations)


def _or_raise(result: Result) -> Post:
    if result.problem:
        raise SidelightError(result.problem)
    return result.post


def _fingerprint(shown: Shown) -> str:
    picture = shown.picture
    pixels = picture and (picture.size, hashlib.sha256(picture.tobytes()).hexdigest())
    return repr((pixels, shown.caption))
