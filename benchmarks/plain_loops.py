"""Each extractor as its model card runs it: in single precision, one picture at a time."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
import transformers as tf
from PIL import Image
from timm.data import create_transform

from sidelight.features.extractors.captions import Captions
from sidelight.features.record import ImageInput

Loop = Callable[[ImageInput], Any]


def plain_loop(stage: str, folder: Path, device: str) -> Loop:
    def load(kind: Any) -> Any:
        return kind.from_pretrained(folder, dtype=torch.float32).to(device).eval()

    if stage == "captions":
        model, settings = load(tf.AutoModelForImageTextToText), Captions()
        # Left to itself it reads 17 tiles, which would make this a straw man.
        processor: Any = tf.AutoProcessor.from_pretrained(folder, do_image_splitting=False)
        content = [{"type": "image"}, {"type": "text", "text": settings.prompt}]
        prompt = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )

        def loop(picture: ImageInput) -> Any:
            inputs = processor(text=prompt, images=[picture.image], return_tensors="pt").to(device)
            return processor.batch_decode(
                model.generate(**inputs, max_new_tokens=settings.max_tokens)
            )

    elif stage == "regions":
        model, processor = (
            load(tf.DetrForObjectDetection),
            tf.AutoImageProcessor.from_pretrained(folder),
        )

        def loop(picture: ImageInput) -> Any:
            output = model(**processor(images=picture.image, return_tensors="pt").to(device))
            return processor.post_process_object_detection(output)[0]["boxes"].cpu()

    elif stage in ("vit", "embeddings"):
        model = load(tf.AutoModel).vision_model
        processor = tf.AutoImageProcessor.from_pretrained(folder)

        def loop(picture: ImageInput) -> Any:
            images = [picture.image, *(picture.crops() if stage == "vit" else [])]
            inputs = processor(images=images, return_tensors="pt").to(device)
            if stage == "embeddings":
                return model(**inputs).pooler_output.cpu()
            states = model(**inputs, output_hidden_states=True).hidden_states
            return torch.stack([state.mean(dim=1) for state in states[1:]]).cpu()

    elif stage == "grids":
        name, transform = (
            f"local-dir:{folder}",
            create_transform(512, crop_pct=1, crop_mode="squash"),
        )
        options = [
            {"num_classes": 0},
            {"features_only": True, "output_stride": 8, "out_indices": [3]},
        ]
        whole, dilated = (
            timm.create_model(name, True, **chosen).to(device).eval() for chosen in options
        )

        def loop(picture: ImageInput) -> Any:
            pixels: Any = transform(picture.image)
            return whole(pixels[None].to(device)).cpu(), dilated(pixels[None].to(device))[0].cpu()

    else:
        model, processor = load(tf.AutoModel), tf.AutoTokenizer.from_pretrained(folder)

        def loop(picture: Any) -> Any:
            return model(
                **processor(picture, return_tensors="pt").to(device)
            ).last_hidden_state.cpu()

    return torch.inference_mode()(loop)


def plain_input(file: Path, boxes: Any) -> ImageInput:
    return ImageInput(Image.open(file).convert("RGB"), {"regions": {"boxes": boxes}})
