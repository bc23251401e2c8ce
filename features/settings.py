"""The extractors' sections of params.yaml. Nothing here imports torch."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from ..corpus.section import Section

# The lowest that an extractor may use. features/runtime.py picks what the machine has.
Precision = Literal["float32", "half", "int8"]


class ExtractorSettings(Section):
    # Raise it with any change of code that changes the stage's results. It keys the cache and
    # tells DVC to rerun the stage; a hash of the code would redo hours of work for a comment.
    version: ClassVar[int] = 1


class ThumbnailsSettings(ExtractorSettings):
    backend: Literal["pillow", "none"] = "pillow"
    size: int = Field(default=192, ge=16, le=1024)


class CaptionerSettings(ExtractorSettings):
    model: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    prompt: str = "Write a short caption for this image."
    max_tokens: int = Field(default=24, ge=1, le=256)
    beams: int = Field(default=1, ge=1, le=16)
    precision: Precision = "half"


class CaptionsSettings(CaptionerSettings):
    backend: Literal["transformers", "ofa", "file", "none"] = "transformers"
    file: str | None = None

    @model_validator(mode="after")
    def _file_goes_with_its_backend(self) -> Self:
        if self.backend == "file" and not self.file:
            raise ValueError("the backend `file` needs captions.file")
        if self.file and self.backend in ("transformers", "ofa"):
            raise ValueError("captions.file is read only if captions.backend is `file`")
        return self


class RegionsSettings(ExtractorSettings):
    backend: Literal["detr", "torchvision", "detectron2", "none"] = "detr"
    model: str = "facebook/detr-resnet-50"
    weights: str | None = None
    top_k: int = Field(default=3, ge=1, le=100)
    size: int = Field(default=800, ge=32, le=2048)
    precision: Precision = "half"

    @model_validator(mode="after")
    def _weights_go_with_faster_rcnn(self) -> Self:
        if self.weights and self.backend == "detr":
            raise ValueError("DETR does not read regions.weights; set regions.model to a folder")
        return self


class RegionCaptionsSettings(CaptionerSettings):
    backend: Literal["label", "transformers", "ofa", "none"] = "label"


class GridsSettings(ExtractorSettings):
    backend: Literal["timm", "none"] = "timm"
    model: str = "timm/resnet50.a1_in1k"
    size: int = Field(default=512, ge=32, le=2048, multiple_of=32)
    channels: int = Field(default=64, ge=1)
    precision: Precision = "int8"


class VitSettings(ExtractorSettings):
    backend: Literal["transformers", "none"] = "transformers"
    model: str = "google/vit-base-patch16-224"
    precision: Precision = "int8"


class CaptionVectorsSettings(ExtractorSettings):
    backend: Literal["transformers", "none"] = "transformers"
    model: str = "albert/albert-base-v2"
    max_tokens: int = Field(default=64, ge=3, le=512)
    precision: Literal["float32", "half"] = "half"


class WordsSettings(Section):
    backend: Literal["embeddings", "none"] = "embeddings"
    neighbours: int = Field(default=5, ge=1, le=100)


class BankSettings(Section):
    backend: Literal["faiss", "none"] = "faiss"
