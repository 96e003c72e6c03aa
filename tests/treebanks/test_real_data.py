"""Against real UD files and the organisers' own inputs."""

import pytest

from ud_treebanks import conllu, discovery
from ud_treebanks.catalogue import catalogue
from ud_treebanks.fetch import Library, read_files
from ud_treebanks.files import blob_id
from ud_treebanks.sentences import check_limits
from ud_treebanks.text import raw_text


@pytest.mark.parametrize("release", ["2.2", "1.3"])
def test_every_file_is_known_within_limits_and_survives_a_round_trip(real_data, release):
    known = catalogue(release)
    ids = {file.name: file.sha1 for treebank in known.values() for file in treebank.files}
    paths = sorted(real_data.glob(f"ud-treebanks-v{release}/*/*.conllu"))
    assert paths
    for path in paths:
        sentences = conllu.read(path)
        survives = conllu.dumps(sentences).encode() == path.read_bytes()
        assert survives and blob_id(path) == ids[path.name], path
        check_limits(sentences, path.name)
        if path.name.endswith("-train.conllu"):
            assert discovery.count_words([path]) == known[path.name.split("-")[0]].train_words


def test_raw_text_is_the_official_text(real_data, tmp_path):
    library, known = Library(tmp_path, [real_data]), catalogue("2.2")
    paths = sorted(library.official_runs().glob("01-blind-input/*.txt"))
    assert paths
    for path in paths:
        treebank = known[path.stem]
        ours = raw_text(read_files(library.files(treebank, "test"))).strip().split("\n")
        official = path.read_text(encoding="utf-8").strip().split("\n")
        if treebank.iso in ("zh", "ja"):
            assert abs(len(ours) - len(official)) <= 1
            same = "".join(line or "\n" for line in ours) == "".join(
                line or "\n" for line in official
            )
        else:
            same = ours == [line.rstrip(" ") for line in official]
        assert same, path
