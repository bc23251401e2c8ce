"""`sidelight check`."""

from pathlib import Path
from typing import Annotated

import typer

from ...corpus.captions import CaptionFile
from ...corpus.check import count_rows, findings
from ...corpus.errors import SidelightError
from ...corpus.folder_manifest import FolderManifest, scan_pictures
from ...corpus.labelled import read_labelled
from ...corpus.partial import check_types, question, unmarked_types, with_given_types
from ...corpus.pictures import check_folder
from ...corpus.readers.reading import Reading
from ...evaluation.tables import format_table
from .options import Encoding, Tags, Types, comma_separated, types_by_file


def run(
    files: Annotated[list[Path], typer.Argument(help="The splits, the training file first.")],
    images: Annotated[Path | None, typer.Option(help="The folder of the pictures.")] = None,
    captions: Annotated[Path | None, typer.Option(help="A file of ready-made captions.")] = None,
    types: Types = None,
    tags: Tags = None,
    encoding: Encoding = None,
) -> None:
    """Print a corpus's counts, problems and leaks."""

    reading = Reading(tags=comma_separated(tags), encoding=encoding)
    check_folder(images)
    if len({file.resolve() for file in files}) < len(files):
        raise SidelightError("One file is given twice, so two splits would be the same posts.")
    short = len({file.name for file in files}) == len(files)
    splits, found, given = {}, [], types_by_file(types)
    check_types(given, list(map(str, files)))
    for file in files:
        name = file.name if short else str(file)
        splits[name] = with_given_types(read_labelled(file, reading), str(file), given)
        found += reading.remarks(name)
        reading.notes.clear()
    names = (name for posts in splits.values() for post in posts for name in post.images)
    pictures = scan_pictures(names, images) if images else FolderManifest()
    found += [question(name, splits[name], some) for name, some in unmarked_types(splits).items()]
    found += findings(splits, pictures, CaptionFile(captions) if captions else None)
    print(format_table(count_rows(splits)), "", *(found or ["Nothing is amiss."]), sep="\n")
