"""Labelled posts to training examples, and examples to the network's targets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import torch

from ..batching.collate import collate_pairs, pad
from ..batching.passages import Candidate, Passage, candidates
from ..batching.pictures import move
from ..corpus.hashing import number_of
from ..corpus.picture_manifest import PictureKeys
from ..corpus.post import UNRELATED, Post, lists_unrelated
from ..corpus.words import Words, split_words
from ..features.bank_file import class_of
from ..inference.model import Model
from ..models.heads.relations import Query
from ..models.inputs import Neighbours, Supervision, Targets


@dataclass(frozen=True)
class Example:
    """`pairs` holds two ranges of words and the relation head's class for them.

    `unlabelled` marks the tags of the types that the post is not labelled for, if there are any.
    """

    passage: Passage
    post_class: str
    tags: list[int] | None = None
    pairs: list[tuple[range, range, int]] = field(default_factory=list)
    unlabelled: Sequence[bool] = ()


class ExampleMaker:
    """`notes` counts each label that could not be learnt as it stands, by the rule applied."""

    def __init__(self, model: Model, posts: Sequence[Post]) -> None:
        self.model, self.network = model, model.network
        self.tag_numbers = {tag: number for number, tag in enumerate(self.network.labels.tags)}
        self.lists_unrelated = lists_unrelated(posts)
        self.notes: Counter[str] = Counter()
        self._masks: dict[object, Sequence[bool]] = {}
        if model.lexicon:
            words = (word for post in posts for word in split_words(post.text).forms)
            model.lexicon.remember(map(model.tokenizer.encode, words))

    def __call__(self, post: Post, pictures: PictureKeys) -> Iterator[Example]:
        words = split_words(post.text)
        if not words:
            self.notes["posts have no words, and are left out"] += 1
            return
        passage, post_class = self.model.passage(words, pictures), class_of(post)
        tags = self._tags(post, words) if self.network.entities else None
        queries = list(self._queries(post, words))
        pairs = [
            (query.first, query.second, target) for query, target in queries if not query.marked
        ]
        if tags is not None or pairs:
            yield Example(passage, post_class, tags, pairs, self._unlabelled(post))
        for query, target in queries:
            if query.marked:
                marked = self.model.marked(passage, query)
                yield Example(marked, post_class, pairs=[(range(1), range(1), target)])

    def _unlabelled(self, post: Post) -> Sequence[bool]:
        if post.labelled_types not in self._masks:
            mask = [tag != "O" and not post.is_labelled_for(tag[2:]) for tag in self.tag_numbers]
            self._masks[post.labelled_types] = mask if any(mask) else ()
        return self._masks[post.labelled_types]

    def _tags(self, post: Post, words: Words) -> list[int] | None:
        if not post.is_typed:
            self.notes["posts have an entity without a type, and teach relations only"] += 1
            return None
        tags = [0] * len(words)
        for entity in sorted(post.entities, key=lambda e: (e.start - e.end, e.start)):
            covered = words.covering(*entity.span)
            if not covered:
                self.notes["entities hold no word, and are not learnt"] += 1
            elif any(tags[word] for word in covered):
                self.notes["entities overlap a longer or earlier one, and are not learnt"] += 1
            else:
                if words.starts[covered[0]] < entity.start or words.ends[covered[-1]] > entity.end:
                    self.notes["entities cut through a word, and are learnt as the whole word"] += 1
                for word in covered:
                    kind = "B" if word == covered[0] else "I"
                    tags[word] = self.tag_numbers[f"{kind}-{entity.label}"]
        return tags

    def _labels(self, post: Post, found: list[Candidate]) -> dict[tuple[int, int], int]:
        """The label of each marked (head, tail), counted from 1. 0 is unrelated."""
        within_reach = {frozenset((pair.first, pair.second)) for pair in found}
        numbers = {name: n for n, name in enumerate([UNRELATED, *self.network.labels.relations])}
        marked: dict[tuple[int, int], int] = {}
        for relation in sorted(post.relations, key=lambda r: r.label == UNRELATED):
            ends, label = (relation.head, relation.tail), numbers[relation.label]
            if frozenset(ends) not in within_reach:
                self.notes["relations exceed model.relation_reach, and are not learnt"] += bool(
                    label
                )
            elif marked.setdefault(ends, label) != label and label:
                self.notes["relations are a pair's second label, and are not learnt"] += 1
        return marked

    def _queries(self, post: Post, words: Words) -> Iterator[tuple[Query, int]]:
        """A corpus that lists unrelated pairs is learnt row by row, as the papers do."""
        if not ((head := self.network.relations) and post.relations_labelled):
            return
        pairs = list(candidates(words, post.entities, self.network.settings.relation_reach))
        labels, unlisted = self._labels(post, pairs), None if self.lists_unrelated else 0
        for pair in pairs:
            forward = labels.get((pair.first, pair.second), unlisted)
            backward = labels.get((pair.second, pair.first), unlisted)
            if not head.can_learn(forward or 0, backward or 0):
                self.notes["relations are a pair's second label, and are not learnt"] += 1
            queries = head.queries(pair.first_words, pair.second_words)
            for query, target in zip(queries, head.classes(forward, backward), strict=True):
                if target is not None:
                    yield query, target


def filler(model: Model) -> Example:
    """Fills a batch up, and enters no loss."""
    return Example(model.passage(split_words("."), ()), "")


def collate_targets(examples: Sequence[Example], device: torch.device) -> Targets:
    tags = [example.tags or [0] * len(example.passage.token_ids) for example in examples]
    pairs = [(index, *pair) for index, example in enumerate(examples) for pair in example.pairs]
    unlabelled = [example.unlabelled or [False] for example in examples]
    return Targets(
        tags=move(pad(tags), device),
        tagged=move(torch.tensor([example.tags is not None for example in examples]), device),
        real=move(
            torch.tensor([bool(example.tags or example.pairs) for example in examples]), device
        ),
        pairs=collate_pairs([pair[:3] for pair in pairs], device),
        relations=move(torch.tensor([pair[3] for pair in pairs], dtype=torch.long), device),
        unlabelled=move(pad(unlabelled).bool(), device) if any(map(any, unlabelled)) else None,
    )


def collate_supervision(
    examples: Sequence[Example], bank: Neighbours | None, device: torch.device
) -> Supervision:
    numbers = [(number_of(e.passage.pictures), number_of(e.post_class)) for e in examples]
    pictures, classes = move(torch.tensor(numbers), device).T
    return Supervision(pictures, classes, bank)
