"""`sidelight check`: corpus files to a table of counts and a list of findings."""

from collections.abc import Sequence
from pathlib import Path

from ..corpus.captions import CaptionFile
from ..corpus.check import count_rows, findings
from ..corpus.errors import SidelightError
from ..corpus.labelled import read_labelled
from ..corpus.pictures import check_folder
from ..corpus.readers import Reading
from ..corpus.survey import Survey, survey_pictures
from ..evaluation.tables import format_table


def check_files(
    files: Sequence[Path], images: Path | None, captions: Path | None, reading: Reading
) -> str:
    check_folder(images)
    if len({file.resolve() for file in files}) < len(files):
        raise SidelightError("One file is given twice, so two splits would be the same posts.")
    short = len({file.name for file in files}) == len(files)
    splits, found = {}, []
    for file in files:
        name = file.name if short else str(file)
        splits[name] = read_labelled(file, reading)
        found += reading.remarks(name)
        reading.notes.clear()
    names = (post.image for posts in splits.values() for post in posts if post.image)
    pictures = survey_pictures(names, images) if images else Survey()
    found += findings(splits, pictures, CaptionFile(captions) if captions else None)
    return "\n".join([format_table(count_rows(splits)), "", *(found or ["Nothing is amiss."])])
