"""The Python API: a trained model at work on new posts."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..corpus.errors import SidelightError
from ..corpus.pictures import PictureSource, open_picture
from ..corpus.post import IMAGE_FIELDS, Entity, Post
from ..features.description import ImageDescription
from ..features.live import NewPicture
from ..features.pretrained import choose_device
from ..features.record import Extract
from ..inference.hub import find_model
from ..inference.live import LiveModel, PostFeatures
from ..inference.model import Model
from ..inference.predictor import Prediction
from ..inference.requests import GivenPicture, Request, RequestMaker

_POSTS_AT_ONCE, _PICTURES_AT_ONCE, _CHARACTERS_AT_ONCE = 256, 8, 200_000
_RELATIONS_ONLY = (
    "This model finds relations only. Give it the entities, or load it with an entity model: "
    "load(entity_model, relations=this), or --relations."
)


@dataclass(frozen=True)
class Result:
    """With a `problem`, the post was read without something that the model needs.

    `tagging` is the entity model's own prediction, with how uncertain it is.
    """

    post: Post
    descriptions: Sequence[ImageDescription] = ()
    problem: str | None = None
    tagging: Prediction | None = None


class Extractor:
    """Finds entities and relations in posts. `sidelight.load` makes one."""

    def __init__(
        self,
        model: Model,
        relations: Model | None = None,
        *,
        device: str = "auto",
        ocr: bool = False,
    ) -> None:
        loaded: dict[str, Extract] = {}
        self._models = [LiveModel(model, device, loaded, ocr=ocr)]
        self._models += [LiveModel(relations, device, loaded)] if relations else []
        self._tagger = self._models[0] if model.network.entities else None
        self._relater = self._models[-1] if (relations or model).network.relations else None

    @property
    def entity_labels(self) -> tuple[str, ...]:
        return self._tagger.model.network.labels.entities if self._tagger else ()

    @property
    def relation_labels(self) -> tuple[str, ...]:
        return self._relater.model.network.labels.relations if self._relater else ()

    @property
    def takes_captions(self) -> bool:
        """Whether it was trained on imported captions, and so can be given one."""
        return any(live.extractors.takes_captions for live in self._models)

    @property
    def reads_image_text(self) -> bool:
        """Whether its predictions have `image_text` and `image_entities`."""
        return "ocr" in self._models[0].extractors.features

    def needs_pixels(self, has_caption: bool = False) -> bool:
        return any(live.extractors.needs_pixels(has_caption) for live in self._models)

    def extract(
        self,
        text: str,
        image: PictureSource | Sequence[PictureSource] | None = None,
        *,
        caption: str | Sequence[str | None] | None = None,
        entities: Iterable[Entity | Mapping[str, Any]] | None = None,
        min_score: float = 0.0,
    ) -> Post:
        """One post, with a picture or a list of them. With `entities`, it only relates those."""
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
        image: PictureSource | Sequence[PictureSource] | None = None,
        *,
        caption: str | Sequence[str | None] | None = None,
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
        fields = {"text": text, "image": image, "entities": spans}
        request = RequestMaker(min_score=min_score)(fields, caption)
        return replace(request, keep_entities=entities is not None)

    def chunks(
        self, items: Iterable[Any], request_of: Callable[[Any], Request | None]
    ) -> Iterator[list[Any]]:
        """As many items at once as batch well and fit in little memory."""
        chunk, pictures, characters = [], 0, 0
        for item in items:
            chunk.append(item)
            if request := request_of(item):
                pictures += sum(map(self.opens, request.pictures))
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
        opened = list(map(self._open, requests))
        features = {live: live.features([p for p, _ in opened]) for live in self._models}
        posts = [request.post for request in requests]

        def update(live: LiveModel, indices: list[int], *, find: bool) -> dict[int, Prediction]:
            inputs = [posts[n] for n in indices], [features[live][n] for n in indices]
            predictions = dict(zip(indices, live.predict(*inputs, find=find), strict=True))
            for index, prediction in predictions.items():
                posts[index] = prediction.post
            return predictions

        everything, tagged = range(len(posts)), {}
        if self._tagger:
            untagged = [n for n in everything if not requests[n].keep_entities]
            tagged = update(self._tagger, untagged, find=True)
        if self._relater:
            related = set(tagged if self._relater is self._tagger else ())
            update(self._relater, [n for n in everything if n not in related], find=False)
        if self.reads_image_text:
            posts = self._with_image_text(posts, requests, features[self._models[0]])
        results = []
        for index, request in enumerate(requests):
            used = next(filter(None, (found[index] for found in features.values())), [])
            descriptions = [picture.description for _, picture in used]
            problem = opened[index][1] if self.can_read(request) else _RELATIONS_ONLY
            post = above_score(posts[index], request.min_score)
            results.append(Result(post, descriptions, problem, tagged.get(index)))
        return results

    def features(self, requests: Sequence[Request]) -> list[PostFeatures]:
        """What the first model reads of each post's pictures, all of which must open."""
        opened = list(map(self._open, requests))
        if problem := next((problem for _, problem in opened if problem), None):
            raise SidelightError(problem)
        return self._models[0].features([pictures for pictures, _ in opened])

    def _with_image_text(
        self, posts: Sequence[Post], requests: Sequence[Request], features: Sequence[PostFeatures]
    ) -> list[Post]:
        """The pictures' text is tagged as a post of its own, which has no picture."""
        texts = ([found.description.text for found in dict(some).values()] for some in features)
        tagged = [Post("\n\n".join(filter(None, some)), entities=()) for some in texts]
        if self._tagger:
            tagged = [p.post for p in self._tagger.predict(tagged, [[] for _ in posts], find=True)]
        extended = []
        for post, request, found in zip(posts, requests, tagged, strict=True):
            entities = above_score(found, request.min_score).to_dict()["entities"]
            added = dict(zip(IMAGE_FIELDS, (found.text, entities), strict=True))
            extra = {f"original_{k}" if k in added else k: value for k, value in post.extra.items()}
            extended.append(replace(post, extra=extra | added))
        return extended

    def can_read(self, request: Request) -> bool:
        return self._tagger is not None or request.post.entities_labelled

    def opens(self, picture: GivenPicture) -> bool:
        """Whether the answer depends on the picture's pixels."""
        return picture.source is not None and self.needs_pixels(picture.caption is not None)

    def _open(self, request: Request) -> tuple[list[NewPicture], str | None]:
        """The pictures, and what is wrong with those that cannot be opened."""
        pictures, problems = [], []
        for picture in request.pictures:
            image, source = None, picture.source if self.opens(picture) else None
            try:
                if isinstance(source, SidelightError):
                    raise source
                image = None if source is None else open_picture(source)
            except SidelightError as error:
                problems.append(str(error))
            pictures.append(NewPicture(image, picture.caption))
        return pictures, " ".join(problems) or None


def load(
    model: str | os.PathLike[str],
    relations: str | os.PathLike[str] | None = None,
    *,
    device: str = "auto",
    trust_code: bool = False,
    ocr: bool = False,
) -> Extractor:
    """Load a model from its folder or its Hugging Face name.

    `relations` is a second model, which relates the first one's entities. `trust_code` allows a
    model to import the fusion and the features that it names, which is running someone's code.
    `ocr` adds the text in each picture, and its entities.
    """
    folders = [find_model(name) for name in (model, relations) if name is not None]
    first, *rest = (
        Model.load(folder, choose_device(device), trust_code=trust_code).packed()
        for folder in folders
    )
    if rest and not (first.network.entities and rest[0].network.relations):
        raise SidelightError(
            f"Of two models, the first ({model}) must find entities and the second ({relations}) "
            "relations. Check their order."
        )
    return Extractor(first, *rest, device=device, ocr=ocr)


def above_score(post: Post, minimum: float) -> Post:
    """Without what scores less, and without the relations of an entity that goes."""
    post = post.with_entities(lambda entity: entity.score is None or entity.score >= minimum)
    return replace(post, relations=tuple(r for r in post.relations if (r.score or 0) >= minimum))


def _or_raise(result: Result) -> Post:
    if result.problem:
        raise SidelightError(result.problem)
    return result.post
