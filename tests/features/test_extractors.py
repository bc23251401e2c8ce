import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file
from torchvision.models import detection
from torchvision.transforms.functional import normalize, to_tensor

from sidelight.corpus import download
from sidelight.corpus.errors import SidelightError
from sidelight.corpus.pictures import open_picture
from sidelight.features import runtime
from sidelight.features.captioner import TransformersCaptioner, first_sentence
from sidelight.features.detectors.checkpoints import find_checkpoint, read_checkpoint
from sidelight.features.extractors.captions import Captions
from sidelight.features.extractors.regions import Regions
from sidelight.features.extractors.vit import Vit
from sidelight.features.pretrained import choose_device
from sidelight.features.record import ImageInput
from sidelight.features.registry import BUILT_IN
from sidelight.features.resnet import fixed_basis
from sidelight.features.spec import ExtractorSpec, feature_of
from sidelight.features.weights import model_folder
from tests import ofa_checkpoint
from tests.tiny import SAMPLE, write_resnet

PICTURE = open_picture(SAMPLE / "pictures/01.jpg")
BOXES = np.float32([[0, 0, 0.5, 0.5], [1, 1, 1, 1]])


def with_boxes(picture, boxes):
    return ImageInput(picture, {"regions": {"boxes": boxes}})


def extractor(stage, tiny, **changes):
    given = {key.split(".")[1]: value for key, value in tiny.items() if key.startswith(f"{stage}.")}
    return ExtractorSpec.resolve(stage, BUILT_IN[stage](**given | changes)).load()


@pytest.mark.parametrize("stage", ["thumbnails", "captions", "regions", "grids", "vit"])
def test_extreme_shapes_work_and_a_batch_changes_nothing(stage, tiny):
    extract = extractor(stage, tiny)
    views = [
        with_boxes(picture, BOXES)
        for picture in (
            PICTURE,
            *(Image.new("RGB", size) for size in [(1, 1), (2048, 1), (3, 900)]),
        )
    ]
    for view, record in zip(views, extract(views), strict=True):
        np.testing.assert_equal(extract([view])[0], record)
        assert all(np.isfinite(array).all() for array in record.values() if array.dtype.kind == "f")


@pytest.mark.parametrize("architecture", ["resnet50", "resnet18"])
@torch.no_grad()
def test_one_pass_gives_timms_global_vector_and_its_dilated_grid(architecture, tmp_path):
    torch.manual_seed(0)
    channels = [64, 8, 8, 8] if architecture == "resnet18" else [4, 4, 8, 16]
    folder = write_resnet(tmp_path / "resnet", architecture, layers=[1, 1, 2, 1], channels=channels)
    (record,) = extractor("grids", {}, model=folder, size=64, channels=8, precision="float32")(
        [ImageInput(PICTURE)]
    )
    pixels = normalize(to_tensor(PICTURE.resize((64, 64))), [0.5] * 3, [0.25] * 3)[None]
    plain = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
    np.testing.assert_allclose(
        record["scene"], plain.forward_features(pixels).mean(dim=(2, 3)), rtol=2e-3, atol=1e-4
    )
    if architecture == "resnet50":
        dilated = timm.create_model(f"local-dir:{folder}", pretrained=True, output_stride=8).eval()
        (grid,) = dilated.forward_intermediates(pixels, indices=[3], intermediates_only=True)
        low, step = record["low_and_step"]
        error = low + step * record["grid"] - (grid[0].flatten(1).T @ fixed_basis(32, 8).T).numpy()
        assert record["grid"].shape == (64, 8)
        assert (abs(error) <= 0.51 * step).all()


def test_the_basis_is_orthonormal_nested_and_never_changes():
    basis = fixed_basis(1024, 1024)
    torch.testing.assert_close(basis @ basis.T, torch.eye(1024))
    assert torch.equal(fixed_basis(1024, 64), basis[:64])
    assert (32 * basis[0, :8]).round().tolist() == [-1, 1, 1, -1, 1, 1, 1, 1]


@torch.no_grad()
def test_vit_layers_are_pooled_block_outputs(tiny):
    (record,) = extractor("vit", tiny, precision="float32")([with_boxes(PICTURE, BOXES)])
    model = transformers.AutoModel.from_pretrained(tiny["vit.model"])
    crop = PICTURE.crop((0, 0, round(PICTURE.width / 2), round(PICTURE.height / 2)))
    inputs = transformers.AutoImageProcessor.from_pretrained(tiny["vit.model"])(
        crop, return_tensors="pt"
    )
    expected = torch.cat(model(**inputs, output_hidden_states=True).hidden_states[1:]).mean(dim=1)
    assert record["layers"].shape == (3, 12, 32)
    np.testing.assert_allclose(record["layers"][1], expected, rtol=2e-3, atol=2e-2)


@torch.no_grad()
def test_caption_vectors_are_alberts(tiny):
    captions, folder = ["a dog", "Paris in the light", "a cat"], tiny["caption_vectors.model"]
    model, tokenizer = (
        transformers.AutoModel.from_pretrained(folder),
        transformers.AutoTokenizer.from_pretrained(folder),
    )
    for caption, record in zip(captions, extractor("caption_vectors", tiny)(captions), strict=True):
        expected = model(**tokenizer(caption, return_tensors="pt")).last_hidden_state[0]
        np.testing.assert_allclose(record["vectors"], expected, atol=3e-3)


def test_ofa_captions_pictures_and_crops(tmp_path):
    options = {
        "backend": "ofa",
        "model": str(ofa_checkpoint.write_checkpoint(tmp_path)),
        "beams": 5,
        "max_tokens": 4,
    }
    view = with_boxes(PICTURE, BOXES)
    crops = extractor("region_captions", {}, **options)([view, ImageInput(PICTURE)])
    wholes = extractor("captions", {}, **options)([ImageInput(crop) for crop in view.crops()])
    assert [entry["text"].tolist() for entry in crops] == [
        [entry["text"][0] for entry in wholes],
        [],
    ]


@torch.no_grad()
def test_torchvision_regions_are_its_own_top_detections(tmp_path):
    torch.manual_seed(0)
    name = "fasterrcnn_resnet50_fpn_v2"
    model = getattr(detection, name)(weights=None, weights_backbone=None, min_size=64, max_size=106)
    picture = PICTURE.resize((96, 64))
    for _ in range(20):  # Norms that fit the weights, or the scores overflow.
        model.backbone(torch.rand(2, 3, 64, 64))
    model.roi_heads.box_predictor.cls_score.weight.normal_(std=2)
    torch.save(model.state_dict(), tmp_path / "weights.pth")
    (expected,) = model.eval()([to_tensor(picture)])
    (record,) = extractor(
        "regions",
        {},
        backend="torchvision",
        model=name,
        weights=str(tmp_path / "weights.pth"),
        size=64,
    )([ImageInput(picture)])
    assert record["features"].shape == (3, 1024)
    np.testing.assert_allclose(record["scores"], expected["scores"][:3], atol=1e-5)
    np.testing.assert_allclose(record["boxes"] * [96, 64, 96, 64], expected["boxes"][:3], atol=1e-3)


def test_a_pickled_checkpoint_gives_arrays_and_runs_nothing(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "zoo.pkl").write_bytes(
        pickle.dumps({"model": {"w": np.float32([1, 2])}}, protocol=2)
    )
    assert read_checkpoint(tmp_path / "zoo.pkl")["w"].tolist() == [1, 2]
    (tmp_path / "zoo.pkl").write_bytes(pickle.dumps({"model": Trap()}))
    with pytest.raises(pickle.UnpicklingError, match="not an array"):
        read_checkpoint(tmp_path / "zoo.pkl")
    assert not (tmp_path / "ran").exists()


def test_failed_downloads_say_what_to_get_and_where_to_put_it(monkeypatch):
    def refuse(*_, **__):
        raise download.requests.ConnectionError

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    monkeypatch.setattr(download.requests, "get", refuse)
    monkeypatch.setattr(download, "FIRST_PAUSE", 0)
    with pytest.raises(
        SidelightError,
        match=r"huggingface\.co/OFA-Sys/ofa-large-caption.*set captions\.model to that folder",
    ):
        extractor("captions", {}, backend="ofa", model="OFA-Sys/ofa-large-caption")
    with pytest.raises(
        SidelightError,
        match=r"127\.0\.0\.1/zoo\.pkl cannot be downloaded.*save it as .*weights.zoo\.pkl",
    ):
        find_checkpoint(Regions(), "http://127.0.0.1/zoo.pkl")


def test_a_checkpoint_of_another_kind_is_never_filled_with_random_weights(tiny):
    with pytest.raises(SidelightError, match=r"cannot be loaded as regions\.model"):
        extractor("regions", tiny, model=tiny["vit.model"])


def test_own_weights_are_found_again_without_their_path(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path / "cache"))
    folder = shutil.copytree(tiny["vit.model"], tmp_path / "mine")
    provenance = ExtractorSpec.resolve("vit", Vit(model=str(folder))).provenance

    def again():
        return ExtractorSpec.resolve("vit", feature_of("vit", provenance), provenance["revision"])

    assert provenance["settings"]["model"] == "./mine"
    assert again().weights == folder
    (folder / "config.json").write_text("{}")
    with pytest.raises(SidelightError, match=r"weights that were in the folder \./mine"):
        again()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SidelightError, match="is not the vit model that the features were made"):
        again()
    shutil.copytree(tiny["vit.model"], folder, dirs_exist_ok=True)
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path / "another machine"))
    assert again().provenance == provenance


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        (" A dog. It runs", "A dog."),
        ("St. Paul with a U.S. flag. He", "St. Paul with a U.S. flag."),
        ("A cat\nNext", "A cat"),
    ],
)
def test_a_caption_is_one_sentence(text, sentence):
    assert first_sentence(text) == sentence


def test_a_hub_model_is_completed_once_and_then_keeps_its_commit(tmp_path, monkeypatch):
    calls, snapshot = [], tmp_path / ("a" * 40)
    snapshot.mkdir()
    (snapshot / "model.safetensors").touch()

    def snapshot_download(name, revision, local_files_only, **_):
        calls.append((revision, local_files_only))
        return snapshot

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    assert [model_folder("team/half-fetched", "vit.model") for _ in range(2)] == [snapshot] * 2
    assert calls == [(None, False), (snapshot.name, True)]


def test_features_that_overflow_stop_their_own_stage(tiny, tmp_path):
    weights = shutil.copytree(tiny["grids.model"], tmp_path / "resnet") / "model.safetensors"
    state = {name: item.clone() for name, item in load_file(weights).items()}
    save_file(state | {"conv1.weight": state["conv1.weight"] * 1e9}, weights)
    with pytest.raises(SidelightError, match="gives grids features that are not numbers"):
        extractor("grids", tiny, model=str(weights.parent))([ImageInput(PICTURE)])


@pytest.mark.parametrize("stage", ["regions", "grids", "vit", "caption_vectors"])
def test_each_fast_path_stays_near_the_plain_one(stage, tiny, monkeypatch):
    subjects = [
        with_boxes(open_picture(SAMPLE / f"pictures/0{n}.jpg"), BOXES[: n % 3]) for n in (1, 2, 3)
    ]
    subjects = ["a dog", "a cat"] if stage == "caption_vectors" else subjects
    field = {"regions": "scores", "grids": "scene", "vit": "layers"}.get(stage, "vectors")

    def features(**changes):
        records = extractor(stage, tiny, **changes)(subjects)
        return np.concatenate([record[field] for record in records]).astype(np.float32)

    def error(found):
        return np.linalg.norm(found - plain) / np.linalg.norm(plain)

    with monkeypatch.context() as patch:
        patch.setattr(runtime, "_fold_norms", lambda model: None)
        patch.setattr(runtime, "_x86", lambda device: False)
        plain = features(precision="float32")
    assert error(features(precision="float32")) < 1e-3
    if stage in ("grids", "vit") and runtime.Runtime.of("int8", choose_device("auto")).int8:
        assert 0 < error(features(precision="int8")) < 0.25
    # A GPU's path, on whatever device there is.
    half = runtime.Runtime(choose_device("auto"), torch.float16, int8=False, batched=True)
    monkeypatch.setattr(runtime.Runtime, "of", lambda *_: half)
    assert 0 < error(features()) < 0.03


def test_generation_stops_after_the_sentence_and_keeps_it(tiny):
    folder = Path(tiny["captions.model"])
    captioner = TransformersCaptioner(
        Captions(max_tokens=12), folder, "captions.model", choose_device("cpu")
    )
    lengths = []

    def decode(tokens, **_):
        lengths.append(tokens.shape[1])
        return [" ".join(f"a dog runs. {'more ' * 20}".split()[: tokens.shape[1]])]

    captioner.processor.batch_decode = decode
    assert captioner([PICTURE]) == ["a dog runs."]
    assert max(lengths) == 4
