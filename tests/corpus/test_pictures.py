import io

import numpy as np
import pytest
from PIL import Image

from sidelight.corpus.captions import CaptionFile
from sidelight.corpus.errors import SidelightError
from sidelight.corpus.folder_manifest import scan_pictures
from sidelight.corpus.names import NameIndex
from sidelight.corpus.pictures import index_folder, open_picture, small_jpeg
from sidelight.corpus.readers import read_posts
from tests.tiny import CASES


def encoded(picture, form, **options):
    file = io.BytesIO()
    picture.save(file, form, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("mode", "form"),
    [
        ("RGB", "JPEG"),
        ("CMYK", "JPEG"),
        ("L", "PNG"),
        ("P", "GIF"),
        ("RGBA", "WEBP"),
        ("RGB", "BMP"),
        ("RGB", "AVIF"),
        ("RGB", "HEIF"),
        ("LA", "TIFF"),
    ],
)
def test_grey_stays_grey_in_every_mode_and_format(mode, form):
    picture = open_picture(encoded(Image.new("RGB", (1, 1), (102,) * 3).convert(mode), form))
    assert picture.getpixel((0, 0)) == pytest.approx((102,) * 3, abs=3)


def test_sixteen_bits_are_scaled_and_transparency_is_white():
    deep = Image.fromarray(np.full((2, 2), 0x6600, np.uint16))
    assert open_picture(encoded(deep, "PNG")).getpixel((0, 0)) == (0x66,) * 3
    assert open_picture(Image.new("RGBA", (2, 2))).getpixel((0, 0)) == (255,) * 3


def test_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert open_picture(encoded(Image.new("RGB", (8, 4)), "JPEG", exif=exif)).size == (4, 8)


def test_a_callers_picture_is_left_as_it_was():
    picture = Image.new("RGB", (3000, 10))
    assert open_picture(picture).width < picture.width == 3000


def test_a_huge_picture_is_refused_from_its_header():
    header = encoded(Image.new("1", (10_001, 10_000)), "PNG")[:200]
    with pytest.raises(SidelightError, match="more than 100 megapixels"):
        open_picture(header)


def test_names_match_despite_case_form_extension_and_folder():
    index = NameIndex(
        ["Café.JPG", "cats/1.jpg", "dogs/1.jpg", "a.jpg", "a.png", "sub/7.png"], ["pics"]
    )
    assert index.find("cafe\u0301") == index.find("pics\\CAFÉ.jpg") == "Café.JPG"
    assert (index.find("7"), index.find("a.png"), index.find("dogs/1")) == (
        "sub/7.png",
        "a.png",
        "dogs/1.jpg",
    )
    assert index.find("birds/1.jpg") is None
    with pytest.raises(SidelightError, match=r"a could be any of a\.jpg, a\.png"):
        index.find("a")


def test_no_name_reaches_outside_the_folder(tmp_path):
    (tmp_path / "in").mkdir()
    Image.new("RGB", (2, 2)).save(tmp_path / "private.png")
    folder = index_folder(tmp_path / "in")
    assert folder.find("../private.png") is folder.find(str(tmp_path / "private.png")) is None


def test_the_survey_lists_missing_and_truncated_pictures(tmp_path):
    whole = encoded(Image.effect_noise((64, 64), 50), "JPEG")
    for name, content in {
        "a.jpg": whole,
        "copy.jpg": whole,
        "cut.jpg": whole[:900],
        "page.jpg": b"<html>",
    }.items():
        (tmp_path / name).write_bytes(content)
    survey = scan_pictures(["a", "copy", "cut", "page", "gone"], tmp_path)
    assert survey.hashes["a"] == survey.hashes["copy"]
    assert survey.problems["gone"] == "it is missing"
    assert "damaged" in survey.problems["cut"]
    assert "none of JPEG" in survey.problems["page"]


def test_caption_files(tmp_path):
    (tmp_path / "c").write_text("a.jpg :time : noon\nb.jpg\ta dog\nc.jpg :\n")
    assert list(map(CaptionFile(tmp_path / "c").find, "abcd")) == ["time : noon", "a dog", "", ""]
    (tmp_path / "c").write_text("a.jpg :one\na.jpg :two\n")
    with pytest.raises(SidelightError, match=r"line 2: a\.jpg has a second caption"):
        CaptionFile(tmp_path / "c")


def pictures_in(folder, *names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (2, 2), (number, 0, 0)).save(folder / name, "PNG")
    return folder


@pytest.mark.parametrize(
    "name", ["2025-03/1.jpg", "/elsewhere/1.jpg", "/elsewhere/pics/1.jpg", "../1.jpg"]
)
def test_a_name_in_another_folder_gets_no_picture(name, tmp_path):
    assert index_folder(pictures_in(tmp_path / "pics", "1.jpg")).find(name) is None


def test_a_name_may_spell_the_folders_own_path(tmp_path):
    index = index_folder(pictures_in(tmp_path / "pics", "1.jpg"))
    names = ["pics/1.jpg", "./1.jpg", "../pics/1.jpg", str(tmp_path / "pics/1.jpg")]
    assert {index.find(name) for name in names} == {"1.jpg"}


@pytest.mark.parametrize(
    "names",
    [
        ["https://a.example/2025-03/1.jpg", "https://a.example/2025-04/1.jpg"],
        ["/data/upload/1/00000000-1.jpg", "/data/upload/1/11111111-1.jpg"],
        ["1.png", "1.gif"],
    ],
)
def test_two_different_names_never_get_one_picture(names, tmp_path):
    folder = pictures_in(tmp_path, "1.jpg")
    assert scan_pictures(names[:1], folder).files == {names[0]: "1.jpg"}
    survey = scan_pictures([*names, "1.jpg"], folder)
    assert survey.files == {"1.jpg": "1.jpg"}
    assert all("would both be 1.jpg" in survey.problems[name] for name in names)


def test_label_studios_addresses_are_matched_by_as_much_of_their_path_as_is_there(tmp_path):
    names = [post.image for post in read_posts(CASES / "studio-pictures.json")]
    survey = scan_pictures(names, pictures_in(tmp_path, "cat.jpg", "cats/1.jpg", "dogs/1.jpg"))
    assert [survey.files.get(name) for name in names] == ["cat.jpg", "cats/1.jpg", None]


@pytest.mark.parametrize("size", [(9000, 1), (1, 9000), (6000, 2), (192, 1), (193, 1)])
def test_a_thin_picture_keeps_a_pixel(size):
    picture = open_picture(Image.new("RGB", size))
    small = Image.open(io.BytesIO(small_jpeg(picture, 192)))
    assert min(picture.size) == 1
    assert small.size == ((192, 1) if size[0] > size[1] else (1, 192))
