"""The tokens of the training posts, each with its nearest among them."""

from ..corpus.post import load_posts
from ..corpus.words import split_words
from ..features.store import write_store
from . import layout
from .needs import needed_stages
from .params import Params


def run(params: Params) -> None:
    if "words" not in needed_stages(params):
        write_store(layout.WORDS, {})
        return

    import torch

    from ..features.words import nearest_tokens
    from ..training.assembly import load_encoder
    from .earlier_model import load_earlier_model

    earlier = load_earlier_model(params, torch.device("cpu"))
    transformer, tokenizer = load_encoder(params.model.encoder, earlier)
    embeddings, posts = transformer.get_input_embeddings().weight, load_posts(layout.posts("train"))
    words = {word for post in posts for word in split_words(post.text).forms}
    tokens = torch.tensor(sorted({token for word in words for token in tokenizer.encode(word)}))
    neighbours = nearest_tokens(tokens, embeddings, params.words.neighbours)
    record = {"tokens": tokens.numpy(), "neighbours": neighbours.numpy()}
    header = {"settings": params.words.model_dump()}
    write_store(layout.WORDS, header, ["lexicon"], lambda _: record)
