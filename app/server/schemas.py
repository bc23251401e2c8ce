"""What the server takes and gives, as its OpenAPI spec shows it."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ...features.description import ImageDescription
from .guards import MAX_CHARACTERS, MAX_ENTITIES


class GivenEntity(BaseModel):
    start: int
    end: int
    label: str | None = None


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field(json_schema_extra={"maxLength": MAX_CHARACTERS})
    caption: str | None = Field(
        None, max_length=2000, description="For a model trained on imported captions."
    )
    entities: list[GivenEntity] | None = Field(
        None, max_length=MAX_ENTITIES, description="To relate these and seek no others."
    )
    min_score: float = Field(0, ge=0, le=1)
    previews: bool = Field(False, description="Also give the pictures back, as small JPEGs.")


class FoundEntity(GivenEntity):
    text: str | None = None
    score: float | None = None


class FoundRelation(BaseModel):
    head: int
    tail: int
    label: str
    score: float


class Answer(BaseModel):
    """Offsets count Unicode code points, end excluded. `head` and `tail` index `entities`."""

    text: str
    entities: list[FoundEntity]
    relations: list[FoundRelation]
    image_text: str | None = Field(None, description="With OCR, the text in the pictures.")
    image_entities: list[FoundEntity] | None = Field(
        None, description="Offsets slice `image_text`."
    )
    previews: list[str] | None = Field(None, description="If asked for, as data URLs.")
    seen: ImageDescription | None = Field(description="The first of `descriptions`.")
    descriptions: list[ImageDescription] = Field(
        description="For each picture, the caption and boxes that the model was given."
    )


class Health(BaseModel):
    status: str
    entities: list[str]
    relations: list[str]
    uses_pictures: bool
    takes_captions: bool


class Refusal(BaseModel):
    detail: str


def request_body() -> dict[str, Any]:
    """One path takes JSON or a form, which FastAPI cannot work out from a signature."""
    question = Question.model_json_schema()
    entities = {
        "type": "array",
        "maxItems": MAX_ENTITIES,
        "items": question.pop("$defs")["GivenEntity"],
    }
    question["properties"]["entities"] = entities
    upload = {
        "entities": {"type": "string", "description": "The list, as JSON."},
        "image": {"type": "string", "format": "binary", "description": "Repeat it for several."},
    }
    form = question | {"properties": question["properties"] | upload}
    content = {"application/json": {"schema": question}, "multipart/form-data": {"schema": form}}
    return {"requestBody": {"required": True, "content": content}}
