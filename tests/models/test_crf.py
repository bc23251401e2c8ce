import math
from itertools import pairwise, product

import pytest
import torch
import torchcrf

from sidelight.corpus.tags import tags_to_spans
from sidelight.models.heads.crf import Crf, _last_sums, _path_sums
from sidelight.models.heads.entities import EntityHead
from sidelight.models.shapes import Labels

TAGS = ["O", "B-A", "I-A", "B-B", "I-B"]
MASK = torch.arange(4) < torch.tensor([[4], [1], [3]])
GOLD = torch.tensor([[1, 2, 0, 3], [3, 0, 0, 0], [0, 3, 4, 0]])


def path_scores(crf, emissions, bonus=None):
    """Every legal path of one post. `bonus` is eq. 14's visual term."""
    scores = {}
    for path in product(range(len(TAGS)), repeat=len(emissions)):
        names = ["O", *(TAGS[tag] for tag in path)]
        if any(b[0] == "I" and a not in (f"B{b[1:]}", b) for a, b in pairwise(names)):
            continue
        score = crf.start_transitions[path[0]] + crf.end_transitions[path[-1]]
        score = score + sum(emissions[word, tag] for word, tag in enumerate(path))
        score = score + sum(crf.transitions[a, b] for a, b in pairwise(path))
        if bonus is not None:
            score = score + sum(bonus[word] for word, tag in enumerate(path) if TAGS[tag] != "O")
        scores[path] = score.item()
    return scores


@pytest.mark.parametrize("visual", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_likelihood_best_path_and_span_scores_match_brute_force(seed, visual):
    torch.manual_seed(seed)
    head, states = EntityHead(6, TAGS), 3 * torch.randn(3, 4, 6)
    bonus = torch.randn(3, 4) if visual else None
    emissions = head(states, bonus)
    losses = head.crf.negative_log_likelihood(emissions, GOLD, MASK)
    for post, decoded in enumerate(head.crf.best_paths(emissions, MASK)):
        found = decoded.spans
        length = int(MASK[post].sum())
        scores = path_scores(
            head.crf, head.emit(states)[post, :length], bonus[post] if visual else None
        )
        total = sum(map(math.exp, scores.values()))
        assert losses[post].item() == pytest.approx(
            math.log(total) - scores[tuple(GOLD[post, :length].tolist())], abs=1e-4
        )
        spans = {path: tags_to_spans([TAGS[tag] for tag in path]) for path in scores}
        assert [span for span, _ in found] == spans[max(scores, key=scores.get)]
        for span, probability in found:
            expected = sum(math.exp(scores[path]) for path in scores if span in spans[path]) / total
            assert probability == pytest.approx(expected, abs=1e-5)
        for word, entropy in enumerate(decoded.entropies):
            marginals = [
                sum(math.exp(scores[path]) for path in scores if path[word] == tag) / total
                for tag in range(len(TAGS))
            ]
            assert entropy == pytest.approx(-sum(p * math.log(p) for p in marginals if p), abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_the_partial_likelihood_sums_over_the_paths_that_agree(seed):
    torch.manual_seed(seed)
    crf, emissions = Crf(TAGS), 2 * torch.randn(3, 4, 5)
    gold = torch.tensor([[1, 2, 0, 0], [0, 0, 0, 0], [0, 3, 0, 0]])
    unlabelled = torch.tensor([[0, 0, 0, 1, 1], [0, 1, 1, 1, 1], [0] * 5]).bool()
    for post, loss in enumerate(crf.negative_log_likelihood(emissions, gold, MASK, unlabelled)):
        scores = path_scores(crf, emissions[post, MASK[post]])
        agreeing = [
            score
            for path, score in scores.items()
            if all(
                tag == given or (given == 0 and unlabelled[post, tag])
                for tag, given in zip(path, gold[post], strict=False)
            )
        ]
        expected = sum(map(math.exp, scores.values())) / sum(map(math.exp, agreeing))
        assert loss.item() == pytest.approx(math.log(expected), abs=1e-4)


def test_a_new_head_starts_with_each_tag_as_likely_as_it_is_frequent():
    head = EntityHead(6, TAGS)
    head.start_at_priors(torch.tensor([89, 3, 0, 2, 1]))
    expected = torch.tensor([0.9, 0.04, 0.01, 0.03, 0.02])
    torch.testing.assert_close(head(torch.randn(1, 1, 6)).softmax(-1)[0, 0], expected)


def test_likelihood_matches_pytorch_crf():
    torch.manual_seed(0)
    ours, theirs, emissions = (
        Crf(TAGS),
        torchcrf.CRF(len(TAGS), batch_first=True),
        torch.randn(3, 4, 5),
    )
    theirs.load_state_dict(ours.state_dict())
    torch.testing.assert_close(
        ours.negative_log_likelihood(emissions, GOLD, MASK), -theirs(emissions, GOLD, MASK, "none")
    )


def test_illegal_tags_stay_forbidden_however_much_the_words_want_them():
    crf, emissions = Crf(TAGS), torch.zeros(3, 4, 5)
    emissions[..., TAGS.index("I-A")] = 50
    crf.negative_log_likelihood(emissions, GOLD, MASK).sum().backward()
    assert (
        crf.transitions.grad[0, TAGS.index("I-A")]
        == crf.start_transitions.grad[TAGS.index("I-A")]
        == 0
    )
    assert crf.decode(emissions, MASK)[0] == [1, 2, 2, 2]


@pytest.mark.parametrize(("scale", "words"), [(0.1, 30), (3, 30), (40, 300)])
def test_many_labels_and_learnt_transitions_give_pytorch_crfs_loss_gradient_and_path(scale, words):
    torch.manual_seed(0)
    tags = Labels(tuple(f"T{n}" for n in range(20))).tags
    ours, theirs = Crf(tags), torchcrf.CRF(len(tags), batch_first=True).double()
    ours.transitions.data += torch.randn(41, 41)
    theirs.load_state_dict(ours.state_dict())
    emissions = (scale * torch.randn(3, words, 41)).requires_grad_()
    mask, gold = (
        torch.arange(words) < torch.tensor([[words], [1], [7]]),
        torch.zeros(3, words).long(),
    )
    losses = (
        ours.negative_log_likelihood(emissions, gold, mask),
        -theirs(emissions.double(), gold, mask, "none"),
    )
    torch.testing.assert_close(losses[0], losses[1].float())
    found, expected = (
        torch.autograd.grad(loss.sum(), [emissions, crf.transitions])
        for loss, crf in zip(losses, (ours, theirs), strict=True)
    )
    torch.testing.assert_close(found, expected, check_dtype=False, atol=1e-5, rtol=1e-5)
    paths = theirs.decode(emissions.double(), mask)
    assert [[span for span, _ in path.spans] for path in ours.best_paths(emissions, mask)] == [
        tags_to_spans([tags[tag] for tag in path]) for path in paths
    ]


@pytest.mark.parametrize(("scale", "words"), [(1, 1), (1, 8), (3, 13), (40, 300)])
def test_a_gpus_products_in_pairs_give_the_same_sums_and_gradients(scale, words):
    torch.manual_seed(0)
    crf, emissions = Crf(TAGS), (scale * torch.randn(3, words, 5)).requires_grad_()
    lengths = torch.tensor([words, 1, (words + 1) // 2])
    mask, scores = torch.arange(words) < lengths[:, None], (crf.start_transitions, crf.transitions)
    totals = [
        _last_sums(emissions, mask, *scores).logsumexp(dim=1),
        _path_sums(emissions, *scores)[range(3), lengths - 1].logsumexp(dim=1),
    ]
    found, expected = (
        (total, torch.autograd.grad(total.sum(), [emissions, *scores], materialize_grads=True))
        for total in totals
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
