from sidelight.corpus.check import findings
from sidelight.corpus.folder_manifest import FolderManifest
from sidelight.corpus.post import Entity, Post
from tests.projects import sidelight
from tests.tiny import SAMPLE


def check(folder, *names, **options):
    flags = [part for key, name in options.items() for part in (f"--{key}", folder / name)]
    return sidelight("check", *(folder / name for name in names), *flags).out


def test_the_sample_is_clean():
    printed = check(SAMPLE, "train.jsonl", "dev.jsonl", "test.jsonl", images="pictures")
    assert printed.splitlines()[1].split() == ["posts", "234", "54", "72"]
    assert printed.endswith("Nothing is amiss.\n")


def test_copies_of_a_picture_leak_and_stand_in_under_any_name():
    train = [Post(f"text {n}", image=f"{n:02}.jpg") for n in range(20)]
    test = [Post("text 3", image="20.jpg", entities=(Entity(0, 1, "NEW"),))]
    survey = FolderManifest(hashes={f"{n:02}.jpg": "same" for n in range(21)})
    assert [
        line.split(",")[0].split(". ")[0]
        for line in findings({"train": train, "test": test}, survey)
    ] == [
        "1 texts stand in both train and test",
        "1 pictures stand in both train and test",
        "test has the entity NEW 1 times",
        "The picture '00.jpg' stands for 20 different posts",
    ]


def test_the_known_faults_of_the_real_corpora_are_found(shared_data):
    printed = check(shared_data / "twitter2015", "train.txt", "test.txt", captions="BLIP2_15.txt")
    assert "train.txt: 186 inner tags continue no entity" in printed
    assert (
        "6 texts stand in both train.txt and test.txt" in printed and "2 of them differ" in printed
    )
    printed = check(
        shared_data / "twitter2017", "train.txt", "valid.txt", "test.txt", captions="BLIP2_17.txt"
    )
    assert "skateboard in the snow' stands for 358 different posts" in printed
    assert "213 of 217 pairs are related" in check(shared_data / "mnre", "mnre_test.txt")


def test_labels_that_differ_only_in_spelling_are_found():
    posts = [Post(f"{n}", entities=(Entity(0, 1, item),)) for n, item in enumerate(["PER", "per."])]
    (finding,) = findings({"train": posts}, FolderManifest())
    assert "entity PER and the entity per. are learnt as two labels" in finding


def test_an_empty_export_is_not_converted_in_silence(tmp_path):
    (tmp_path / "export").touch()
    assert "holds no posts" in sidelight("convert", tmp_path / "export").error


def test_near_duplicates_across_splits_and_absent_labels_are_found():
    train = [
        Post("Ann won", entities=(Entity(0, 3, "PER"),)),
        Post("Oslo", entities=(Entity(0, 4, "LOC"),)),
    ]
    test = [Post("RT @bo: ann won https://t.co/1", entities=(Entity(8, 11, "PER"),))]
    leak, absent = findings({"train": train, "test": test}, FolderManifest())
    assert "1 texts stand in both train and test" in leak and "1 of them differ only by" in leak
    assert absent.startswith("test has no entity LOC")
