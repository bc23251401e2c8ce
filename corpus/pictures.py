"""Picture files to upright RGB pictures."""

import base64
import io
import os
import warnings
from collections.abc import Iterable
from math import ceil
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from .errors import SidelightError
from .names import NameIndex

MAX_PIXELS = 100_000_000
# Above what any extractor reads, so that a large photo is not carried around whole.
LONGEST_SIDE = 2048
_ENOUGH = 1400
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF")
register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)

PictureSource = str | os.PathLike[str] | bytes | Image.Image


class BadPicture(SidelightError):
    def __init__(self, source: PictureSource, reason: str) -> None:
        name = "The picture" if isinstance(source, bytes | Image.Image) else os.fspath(source)
        super().__init__(f"{name} cannot be used: {reason}.")
        self.reason = reason


def open_picture(source: PictureSource) -> Image.Image:
    too_large = f"it has more than {MAX_PIXELS // 10**6} megapixels; make it smaller"
    try:
        with warnings.catch_warnings(action="ignore"):
            if isinstance(source, Image.Image):
                picture = source
            else:
                file = io.BytesIO(source) if isinstance(source, bytes) else Path(source)
                picture = Image.open(file, formats=FORMATS)
            if picture.width * picture.height > MAX_PIXELS:
                raise BadPicture(source, too_large)
            if picture is not source:  # A large JPEG decodes much faster at a half or a quarter.
                share = min(1, _ENOUGH / max(picture.size))
                picture.draft(None, (ceil(share * picture.width), ceil(share * picture.height)))
            picture = _to_rgb(ImageOps.exif_transpose(picture))
    except Image.DecompressionBombError:
        raise BadPicture(source, too_large) from None
    except FileNotFoundError:
        raise BadPicture(source, "there is no such file") from None
    except UnidentifiedImageError:
        raise BadPicture(source, f"it is none of {', '.join(FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise BadPicture(source, f"it is damaged or unreadable ({reason})") from None
    return _shrunk(picture, LONGEST_SIDE)


def _shrunk(picture: Image.Image, longest_side: int) -> Image.Image:
    """It may change `picture` itself."""
    if min(picture.size) * longest_side < max(picture.size):  # A thumbnail could be 0 pixels thin.
        wide = picture.width > picture.height
        return picture.resize((longest_side, 1) if wide else (1, longest_side), reducing_gap=2)
    picture.thumbnail((longest_side, longest_side))
    return picture


def _to_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):
        # Pillow would clip 16-bit grey to white.
        picture = Image.fromarray((np.asarray(picture).clip(0, 65535) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")


def small_jpeg(picture: Image.Image, longest_side: int) -> bytes:
    small, jpeg = _shrunk(picture.copy(), longest_side), io.BytesIO()
    small.info.clear()  # What is shared must not carry a comment or a location.
    small.save(jpeg, "JPEG", quality=75)
    return jpeg.getvalue()


def data_url(jpeg: bytes | memoryview) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def preview_url(picture: Image.Image) -> str:
    return data_url(small_jpeg(picture, 640))


def check_folder(folder: Path | None) -> None:
    if folder and not folder.is_dir():
        raise SidelightError(f"{folder} is no folder of pictures. Check the path.")


def folder_index(root: Path, files: Iterable[str]) -> NameIndex:
    """`files` are paths within the folder `root`."""
    return NameIndex(files, [str(root), str(root.absolute()), str(root.resolve())])


def index_folder(root: Path) -> NameIndex:
    """Finds pictures among a folder's files, so that no name in a corpus can reach outside it."""
    paths = (
        Path(folder, file) for folder, _, files in os.walk(root, followlinks=True) for file in files
    )
    return folder_index(
        root, (path.relative_to(root).as_posix() for path in paths if path.exists())
    )
