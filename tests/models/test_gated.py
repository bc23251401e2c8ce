import torch

from sidelight.models.fusion import FusionInput
from sidelight.models.gated import GatedFusion
from sidelight.models.inputs import Masked
from tests.networks import KEYS, TABLE, WIDTHS, picture_inputs


@torch.no_grad()
def test_each_word_gains_its_posts_mean_embedding_through_its_own_gate():
    torch.manual_seed(0)
    fusion, words = GatedFusion(32, WIDTHS).eval(), torch.randn(len(KEYS), 3, 32)
    inputs = FusionInput(Masked(words, words[..., 0].isfinite()), None, None, TABLE.batch(KEYS))
    states = fusion(inputs).states
    for post, keys in enumerate(KEYS):
        pictures = [picture_inputs(key).arrays for key in keys if key != "caption"]
        vectors = [torch.from_numpy(arrays["embedding"].values[0]) for arrays in pictures]
        for state, word in zip(states[post], words[post], strict=True):
            added = sum(fusion.project.weight @ vector / len(vectors) for vector in vectors)
            torch.testing.assert_close(state, word + fusion.gate(word).sigmoid() * added)
