"""Our regions against detectron2's own predictor. `make paper-test` runs these."""

import pickle

import numpy as np
import pytest
import torch

from sidelight.corpus.errors import SidelightError
from sidelight.corpus.pictures import open_picture
from sidelight.features.extractors.regions import Regions
from sidelight.features.record import ImageInput
from sidelight.features.spec import ExtractorSpec
from tests.faster_rcnn_checkpoint import ZOO_NAME, write_checkpoint
from tests.tiny import SAMPLE

pytestmark = pytest.mark.paper


def regions(weights):
    settings = Regions(
        backend="detectron2", model=ZOO_NAME, weights=str(weights), top_k=5, size=320
    )
    return ExtractorSpec.resolve("regions", settings).load()


def test_regions_are_the_predictors_top_detections(tmp_path):
    from detectron2 import model_zoo
    from detectron2.engine import DefaultPredictor

    config = model_zoo.get_config(ZOO_NAME)
    config.MODEL.DEVICE, config.MODEL.WEIGHTS = "cpu", str(write_checkpoint(tmp_path / "zoo.pkl"))
    config.INPUT.MIN_SIZE_TEST, config.INPUT.MAX_SIZE_TEST = 320, 533
    predictor, extract = DefaultPredictor(config), regions(tmp_path / "zoo.pkl")
    model, kept = predictor.model, {}
    model.backbone.register_forward_hook(lambda _, inputs, maps: kept.update(maps))
    first = open_picture(SAMPLE / "pictures/01.jpg")
    for picture in (first, first.resize((700, 250))):
        theirs = predictor(np.asarray(picture)[:, :, ::-1])["instances"][:5]
        (ours,) = extract([ImageInput(picture)])
        assert len(theirs) == len(set(theirs.scores.tolist())) == 5
        assert theirs.pred_boxes.area().min() > 0
        np.testing.assert_allclose(
            ours["boxes"] * (picture.size * 2), theirs.pred_boxes.tensor, atol=0.01
        )
        np.testing.assert_allclose(ours["scores"], theirs.scores, atol=1e-5)
        assert ours["labels"].tolist() == [
            predictor.metadata.thing_classes[c] for c in theirs.pred_classes
        ]

        resize = predictor.aug.get_transform(np.asarray(picture))
        theirs.pred_boxes.scale(resize.new_w / resize.w, resize.new_h / resize.h)
        with torch.no_grad():
            pooled = model.roi_heads.box_pooler(
                [kept[f"p{n}"] for n in range(2, 6)], [theirs.pred_boxes]
            )
            np.testing.assert_allclose(
                ours["features"], model.roi_heads.box_head(pooled), rtol=2e-3, atol=2e-3
            )
        assert ours["features"].any()


def test_a_checkpoint_with_missing_weights_is_refused(tmp_path):
    (tmp_path / "part.pkl").write_bytes(pickle.dumps({"model": {}}))
    with pytest.raises(SidelightError, match="weights are missing"):
        regions(tmp_path / "part.pkl")
