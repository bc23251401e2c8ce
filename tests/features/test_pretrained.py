"""Devices, and pretrained models of other kinds than the defaults."""

import io
import json
import shutil

import numpy as np
import pytest
import sentencepiece
import torch
import transformers as tf
from PIL import Image
from torch import nn

from sidelight import SidelightError, load
from sidelight.batching.tokens import WordTokenizer
from sidelight.features.extractors.embeddings import Embeddings
from sidelight.features.pretrained import choose_device
from sidelight.features.record import ImageInput
from sidelight.features.registry import BUILT_IN
from sidelight.features.runtime import Runtime
from sidelight.features.spec import ExtractorSpec
from tests import tiny as tiny_models
from tests.projects import make_project, run_stages, sidelight
from tests.tiny import SAMPLE, SIZES, sample_rows


@pytest.fixture
def gpu(monkeypatch):
    """Pretends that there is one. Whatever is moved onto it fails."""

    def pretend(capability):
        monkeypatch.setattr(
            torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda")
        )
        monkeypatch.setattr(torch.version, "cuda", "13.0")
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Tesla V100")
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "compute_120"])

    return pretend


def test_a_gpu_without_kernels_is_refused_with_the_build_to_install(gpu):
    gpu((7, 0))
    with pytest.raises(SidelightError, match=r"no kernels for the Tesla V100.*cu126"):
        choose_device("auto")
    gpu((8, 9))
    assert choose_device("auto").type == "cuda"


def test_the_cpu_when_chosen_runs_the_extractors_too(gpu, trained, tiny, tmp_path, monkeypatch):
    model = trained("both") / "artifacts/model"
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path / "cache"))
    project = make_project(tmp_path / "p", tiny, "both", train__device="cpu")
    gpu((7, 0))
    run_stages(
        project,
        "sources",
        "prepare",
        "captions",
        "regions",
        "grids",
        "vit",
        "embeddings",
        "region_captions",
        "caption_vectors",
    )
    assert load(model, device="cpu").extract("Hello Jaguar", SAMPLE / "pictures/01.jpg").entities


@torch.no_grad()
def test_a_model_with_a_3d_convolution_can_be_placed():
    model = nn.Sequential(nn.Conv3d(3, 2, 1), nn.Flatten(1, 2), nn.Conv2d(4, 2, 3))
    pixels = torch.rand(1, 3, 2, 4, 4)
    expected = model(pixels)
    torch.testing.assert_close(
        Runtime.of("float32", torch.device("cpu")).prepare(model)(pixels), expected
    )


def vit_extractor(folder):
    return ExtractorSpec.resolve(
        "vit", BUILT_IN["vit"](model=str(folder), precision="float32")
    ).load()


@torch.no_grad()
def test_clip_serves_as_the_vit_and_a_resnet_is_refused(tmp_path):
    vision = SIZES | {"image_size": 32, "patch_size": 16}
    clip = tf.CLIPModel(tf.CLIPConfig(text_config=SIZES, vision_config=vision)).eval()
    processor = tf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    resnet = tf.ResNetModel(tf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8], depths=[1, 1]))
    for name, model in (("clip", clip), ("resnet", resnet)):
        model.save_pretrained(tmp_path / name)
        processor.save_pretrained(tmp_path / name)
    picture = Image.effect_noise((40, 40), 50).convert("RGB")
    (record,) = vit_extractor(tmp_path / "clip")([ImageInput(picture)])
    states = clip.vision_model(**processor(picture, return_tensors="pt"), output_hidden_states=True)
    expected = torch.cat(states.hidden_states[1:]).mean(dim=1)
    np.testing.assert_allclose(record["layers"][0], expected, rtol=2e-3, atol=2e-3)
    with pytest.raises(SidelightError, match=r"cannot be loaded as vit\.model"):
        vit_extractor(tmp_path / "resnet")


@torch.no_grad()
def test_an_embedding_is_the_models_own_and_a_random_pooler_is_refused(tiny, tmp_path):
    def extractor(folder):
        feature = Embeddings(model=str(folder), precision="float32")
        return ExtractorSpec.resolve("embeddings", feature).load()

    folder, picture = tiny["embeddings.model"], Image.effect_noise((40, 40), 50).convert("RGB")
    processor = tf.AutoImageProcessor.from_pretrained(folder)
    siglip = tf.SiglipModel.from_pretrained(folder)
    expected = siglip.get_image_features(**processor(picture, return_tensors="pt")).pooler_output
    (record,) = extractor(folder)([ImageInput(picture)])
    np.testing.assert_allclose(record["vector"], expected, rtol=2e-3, atol=2e-3)

    config = tf.ViTConfig(**SIZES, image_size=32, patch_size=16)
    tf.ViTForImageClassification(config).save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    with pytest.raises(SidelightError, match="weights are missing, such as pooler"):
        extractor(tmp_path)


def test_an_encoder_may_ship_only_a_sentencepiece_file(tmp_path):
    texts, file = [row["text"] for row in sample_rows("train")], io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=file, vocab_size=150, minloglevel=2
    )
    tiny_models.transformer("xlm-roberta").save_pretrained(tmp_path)
    (tmp_path / "sentencepiece.bpe.model").write_bytes(file.getvalue())
    tokenizer = WordTokenizer.of_encoder(tmp_path)
    expected = sentencepiece.SentencePieceProcessor(model_proto=file.getvalue()).encode(
        "Jaguar", out_type=str
    )
    assert list(map(tokenizer.backend.id_to_token, tokenizer.encode("Jaguar"))) == expected


def test_init_and_the_first_stage_refuse_an_encoder_that_cannot_train(tiny, tmp_path):
    def init(encoder):
        return sidelight("init", tmp_path / "p", "--set", f"model.encoder={encoder}").error

    folder = shutil.copytree(tiny["model.encoder"], tmp_path / "encoder")
    project = make_project(tmp_path / "edited", tiny, model__encoder=str(folder))
    assert "a albert model runs only its own" in init(tiny["caption_vectors.model"])
    assert "has no tokenizer" in init(tiny["vit.model"])
    assert "no folder in the project" in init(tmp_path / "gone")
    assert not (tmp_path / "p").exists()
    (folder / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    with pytest.raises(SidelightError, match="is a gpt2 model"):
        run_stages(project, "sources")
