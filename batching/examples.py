"""Labelled posts to training examples, and examples to the network's targets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import torch

from ..corpus.files import number_of
from ..corpus.post import UNRELATED, Post, lists_unrelated
from ..corpus.words import Words, split_words
from ..features.bank import class_of
from ..models.inputs import Neighbours, Supervision, Targets
from ..models.relations import BACKWARD, BOTH_WAYS, FORWARD, MarkerHead, PairHead
from .collate import collate_pairs, pad
from .model import Model
from .passages import Candidate, Passage, candidates
from .pictures import move


@dataclass(frozen=True)
class Example:
    """`pairs` holds two ranges of words and the relation head's class for them."""

    passage: Passage
    post_class: str
    tags: list[int] | None = None
    pairs: list[tuple[range, range, int]] = field(default_factory=list)


class ExampleMaker:
    """`notes` counts each label that could not be learnt as it stands, by the rule applied."""

    def __init__(self, model: Model, posts: Sequence[Post]) -> None:
        self.model, self.network = model, model.network
        self.tag_numbers = {tag: number for number, tag in enumerate(self.network.labels.tags)}
        self.lists_unrelated = lists_unrelated(posts)
        self.notes: Counter[str] = Counter()
        if model.lexicon:
            words = (word for post in posts for word in split_words(post.text).spellings)
            model.lexicon.remember(map(model.speller.spell, words))

    def __call__(self, post: Post, picture: str | None) -> Iterator[Example]:
        words = split_words(post.text)
        if not words:
            self.notes["posts have no words, and are left out"] += 1
            return
        passage, post_class = self.model.passage(words, picture), class_of(post)
        tags = self._tags(post, words) if self.network.entities else None
        head = self.network.relations if post.relations_labelled else None
        found = list(
            candidates(words, post.entities, self.network.settings.relation_reach) if head else []
        )
        marked = self._marked(post, found) if head else {}
        if self.lists_unrelated:
            listed = set(map(frozenset, marked))
            found = [pair for pair in found if frozenset((pair.first, pair.second)) in listed]
        pairs = [self._pair(pair, marked) for pair in found] if isinstance(head, PairHead) else []
        if tags is not None or pairs:
            yield Example(passage, post_class, tags, pairs)
        if isinstance(head, MarkerHead):
            for source, target, label in self._rows(found, marked):
                own = self.model.marked(passage, source, target)
                yield Example(own, post_class, pairs=[(range(1), range(1), label)])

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

    def _marked(self, post: Post, found: list[Candidate]) -> dict[tuple[int, int], int]:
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

    def _pair(
        self, pair: Candidate, marked: dict[tuple[int, int], int]
    ) -> tuple[range, range, int]:
        forward = marked.get((pair.first, pair.second), 0)
        backward = marked.get((pair.second, pair.first), 0)
        if forward and backward and forward != backward:
            self.notes["relations are a pair's second label, and are not learnt"] += 1
        direction = BOTH_WAYS if forward == backward else FORWARD if forward else BACKWARD
        label = forward or backward
        target = PairHead.class_of(label - 1, direction) if label else 0
        return pair.first_words, pair.second_words, target

    def _rows(
        self, found: list[Candidate], marked: dict[tuple[int, int], int]
    ) -> Iterator[tuple[range, range, int]]:
        """A corpus that lists unrelated pairs is learnt row by row, as the papers do."""
        for pair in found:
            for ends, source, target in (
                ((pair.first, pair.second), pair.first_words, pair.second_words),
                ((pair.second, pair.first), pair.second_words, pair.first_words),
            ):
                if ends in marked or not self.lists_unrelated:
                    yield source, target, marked.get(ends, 0)


def filler(model: Model) -> Example:
    """Fills a batch up, and enters no loss."""
    return Example(model.passage(split_words("."), None), "")


def collate_targets(examples: Sequence[Example], device: torch.device) -> Targets:
    tags = [example.tags or [0] * len(example.passage.pieces) for example in examples]
    pairs = [(place, *pair) for place, example in enumerate(examples) for pair in example.pairs]
    return Targets(
        tags=move(pad(tags), device),
        tagged=move(torch.tensor([example.tags is not None for example in examples]), device),
        real=move(torch.tensor([bool(own.tags or own.pairs) for own in examples]), device),
        pairs=collate_pairs([pair[:3] for pair in pairs], device),
        relations=move(torch.tensor([pair[3] for pair in pairs], dtype=torch.long), device),
    )


def collate_supervision(
    examples: Sequence[Example], bank: Neighbours | None, device: torch.device
) -> Supervision:
    numbers = [(number_of(own.passage.picture), number_of(own.post_class)) for own in examples]
    pictures, classes = move(torch.tensor(numbers), device).T
    return Supervision(pictures, classes, bank)
