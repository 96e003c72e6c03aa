import gzip
import shutil
from collections import Counter
from dataclasses import replace

import pytest

from ud_reports import published
from ud_treebanks import conllu
from ud_treebanks.catalogue import catalogue, parent, select
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library, read_files

UD = catalogue("2.2")


def codes(*arguments):
    return [treebank.code for treebank in select(*arguments)]


def test_the_shared_task():
    groups = Counter(treebank.group for treebank in UD.values())
    assert groups == {"big": 61, "small": 7, "PUD": 5, "low-resource": 9}
    assert len({treebank.language for treebank in UD.values()}) == 57
    for treebank in UD.values():
        assert treebank.has_dev == (treebank.group == "big")
        assert treebank.has_train == (treebank.train_words > 0)


def test_the_first_releases():
    assert sorted(catalogue("1.2")) == ["cs", "en", "pl"]
    assert sorted(catalogue("1.3")) == ["cs", "de", "en", "fr", "grc", "pl", "ru"]


def test_select():
    assert len(codes("2.2", [])) == len(codes("2.2", ["all"])) == 82
    assert codes("2.2", ["sv_pud", "sv_*"]) == ["sv_pud", "sv_lines", "sv_talbanken"]
    assert codes("2.2", ["pud"]) == ["cs_pud", "en_pud", "fi_pud", "ja_modern", "sv_pud"]


def test_the_panel_has_the_official_averages_that_we_compare_with():
    official = published.official("LAS")[codes("2.2", ["panel"])]
    assert official.shape[1] == 31
    assert round(official.mean(axis=1).max(), 2) == 62.68
    assert round(official.max().mean(), 2) == 65.51


@pytest.mark.parametrize("typed", ["hu_seged", "hu", "Hungarian", "UD_Hungarian-Szeged"])
def test_a_near_miss_gets_a_suggestion(typed):
    with pytest.raises(DataError, match="did you mean hu_szeged"):
        select("2.2", [typed])


@pytest.mark.parametrize(("release", "message"), [("latest", "unknown"), ("9.9", "--source")])
def test_unknown_releases(release, message):
    with pytest.raises(DataError, match=message):
        catalogue(release)


def test_the_papers_parents():
    assert {
        code: parent(treebank, UD).code for code, treebank in UD.items() if not treebank.has_train
    } == {
        "br_keb": "en_ewt",
        "cs_pud": "cs_pdt",
        "en_pud": "en_ewt",
        "fi_pud": "fi_tdt",
        "fo_oft": "no_nynorsk",
        "ja_modern": "ja_gsd",
        "pcm_nsc": "en_ewt",
        "sv_pud": "sv_talbanken",
        "th_pud": "id_gsd",
    }


@pytest.mark.parametrize(
    ("child", "candidates", "expected"),
    [
        ("sv_pud", ["cs_pdt", "de_gsd", "sv_lines"], "sv_lines"),
        ("sv_pud", ["cs_pdt", "de_gsd", "af_afribooms"], "de_gsd"),
        ("sv_pud", ["cs_pdt", "ga_idt", "en_pud"], "cs_pdt"),
        ("ja_modern", ["ko_gsd", "eu_bdt"], None),
    ],
)
def test_the_parent_rule(child, candidates, expected):
    assert parent(UD[child], [UD[code] for code in candidates]) == UD.get(expected)


@pytest.mark.parametrize(
    "files",
    [
        ("train.conllu", "dev.conllu", "test.conllu", "README.md", "._test.conllu"),
        ("test_x-ud-train.conllu", "test_x-ud-dev.conllu", "test_x-ud-test.conllu"),
        ("My Training.CONLLU", "valid.conllu", "xx.test.conllu"),
    ],
)
def test_a_folder_is_a_treebank(folder, tmp_path, sample, files):
    [treebank] = select("2.2", [f"{folder('mine', *files)}/"])
    assert (treebank.code, treebank.group, treebank.train_words) == ("mine", "own", 7)
    library = Library(tmp_path / "data")
    for split, name in zip(["train", "dev", "test"], files, strict=False):
        assert [file.path.name for file in library.files(treebank, split)] == [name]
    assert read_files(library.files(treebank, "dev")) == conllu.loads(sample)
    assert parent(replace(treebank, has_train=False), UD) is None


def test_a_folder_needs_no_dev_and_hears_of_unused_files(folder, tmp_path, caplog):
    [mine] = select("2.2", [str(folder("mine", "train.conllu", "test.conllu", "tune.conllu"))])
    assert not mine.has_dev and Library(tmp_path).files(mine, "dev") == []
    assert "tune.conllu is not used" in caplog.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["train.conllu"], "has no test file"),
        (["test.conllu", "test.pred.conllu"], "could be any of test.conllu, test.pred.conllu"),
    ],
)
def test_an_unclear_folder_is_refused(folder, files, message):
    with pytest.raises(DataError, match=message):
        select("2.2", [str(folder("mine", *files))])


def test_a_folder_takes_no_other_treebanks_name(folder):
    assert codes("2.2", [str(folder("hu_szeged", "test.conllu"))]) == ["hu_szeged-own"]
    with pytest.raises(DataError, match="both be called x"):
        select("2.2", [str(folder(name, "test.conllu")) for name in ("a/x", "b/x")])


@pytest.mark.parametrize("packed", [None, "gztar", "zip"])
def test_a_later_release(folder, tmp_path, packed):
    parts = [f"sv_new-ud-{name}.conllu" for name in ("train-a", "train-b", "dev", "test")]
    folder("ud/ud-treebanks-v2.14/UD_Swedish-New", *parts)
    folder("ud/ud-treebanks-v2.14/UD_Old_Norse-X", "non_x-ud-test.conllu")
    folder("ud/ud-treebanks-v2.14/UD_Icelandic-X", "is_x-ud-train.conllu")
    folder("ud/ud-treebanks-v2.13/UD_Danish-X", "da_x-ud-test.conllu")
    source = tmp_path / "ud"
    source = shutil.make_archive(source, packed, source) if packed else source
    found = catalogue("2.14", [source], tmp_path / "data")
    assert found == catalogue("2.14", [source])
    assert {
        code: (treebank.language, treebank.group, treebank.train_words)
        for code, treebank in found.items()
    } == {
        "non_x": ("Old Norse", "test-only", 0),
        "sv_new": ("Swedish", "big", 14),
    }
    files = Library(tmp_path / "data", [source]).files(found["sv_new"], "train")
    assert [(file.path.name, file.verified) for file in files] == [(p, False) for p in parts[:2]]


@pytest.mark.parametrize("name", ["notes.conllu", "notes.CONLL", "notes.conllu.gz"])
def test_one_file_is_an_unsplit_treebank(folder, tmp_path, name):
    path = folder("mine", name) / name
    [treebank] = select("2.2", [str(path)])
    assert (treebank.code, treebank.unsplit, treebank.has_train) == ("notes", True, False)
    assert [file.path for file in Library(tmp_path).files(treebank, "test")] == [path]


@pytest.mark.parametrize(
    ("language", "facts", "expected"),
    [
        ("tr", ("tr", "Turkic", "Southwestern"), "tr_imst"),
        ("scottish gaelic", ("gd", "IE", "Celtic"), "ga_idt"),
        ("Celtic", ("", "IE", "Celtic"), "ga_idt"),
        ("Turkic", ("", "Turkic", ""), "tr_imst"),
    ],
)
def test_a_language_gives_a_treebank_its_kin(folder, language, facts, expected):
    patterns = [str(folder("mine", "test.conllu")), "hu_szeged"]
    mine, other = select("2.2", patterns, language=language)
    assert (mine.iso, mine.family, mine.genus) == facts and other == UD["hu_szeged"]
    assert parent(mine, UD).code == expected


def test_an_unknown_language_gets_a_suggestion():
    with pytest.raises(DataError, match=r"did you mean Turkish.*nearest relative"):
        select("2.2", ["hu_szeged"], language="turkisch")


@pytest.mark.parametrize("own", [True, False])
def test_training_needs_no_test_file(folder, tmp_path, own):
    place = folder("UD_X", "xx_y-ud-train.conllu", "xx_y-ud-dev.conllu")
    (place / "xx_y-ud-test.conllu").symlink_to("nowhere")
    [treebank] = select("9.9", [str(place) if own else "xx_y"], [place])
    library = Library(tmp_path / "data", [place])
    assert len(read_files(library.files(treebank, "train") + library.files(treebank, "dev"))) == 4


@pytest.mark.parametrize("own", [True, False])
@pytest.mark.parametrize(
    ("used", "unused"),
    [
        (["train.conll", "valid.conllup", "test.conllu.gz"], ["tune.conll", "train.conllx"]),
        (["train.conllu", "devel.conllu", "test.conllu"], ["train.conllu.gz", "test.conll"]),
        (["train-a.conllu", "train-ca.conll", "train-wt0.conllu", "test.conllu"], ["dev.tsv"]),
    ],
)
def test_files_as_people_name_them(folder, tmp_path, sample, caplog, own, used, unused):
    place = folder("UD_X", *(f"xx_y-ud-{name}" for name in used + unused), "README.md")
    for path in place.glob("*.gz"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    (place / "xx_y-ud-test.txt").write_text("UD ships the text too.")
    [treebank] = select("9.9", [str(place) if own else "xx_y"], [place])
    library = Library(tmp_path / "data", [place])
    files = [file for split in ("train", "dev", "test") for file in library.files(treebank, split)]
    assert [file.path.name.removeprefix("xx_y-ud-") for file in files] == used
    assert read_files(files) == conllu.loads(sample) * len(used)
    assert treebank.train_words == 7 * sum(name.startswith("train") for name in used)
    warned = [record.args[0].name.removeprefix("xx_y-ud-") for record in caplog.records]
    assert sorted(warned) == sorted(unused)
