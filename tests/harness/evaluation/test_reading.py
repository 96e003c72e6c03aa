"""The columnar reader against the strict one."""

import gzip
import random

import pytest

from harness.errors import HarnessError
from harness.evaluation import Rules, read_valid
from harness.evaluation.splitting import BATCH_BYTES
from tests.harness.evaluation.parses import conllu as notation
from tests.harness.evaluation.parses import random_pair, with_deps
from tests.harness.evaluation.test_fuzz import mutate
from ud_treebanks import conllu
from ud_treebanks.errors import DataError

RULES = Rules("attachment")


def outcome(read):
    try:
        columns = read()
    except (HarnessError, DataError) as error:
        return str(error)
    return list(columns.serialised()), columns.lines.tolist(), columns.heads.tolist()


def strictly(path):
    with path.open("rb") as file:
        return read_valid(conllu.stream(file, str(path)), RULES, str(path))


def test_a_damaged_file_gives_the_same_columns_or_message(tmp_path, caplog):
    caplog.set_level("ERROR")
    rng, path, refused = random.Random(0), tmp_path / "file.conllu", 0
    for _ in range(600):
        text = "# sent_id = a\tb\n" + with_deps(random_pair(rng)[0], rng)
        path.write_bytes(mutate(text.encode(), rng))
        found = outcome(lambda: read_valid(path, RULES))
        assert found == outcome(lambda: strictly(path)), path.read_bytes()
        refused += isinstance(found, str)
    assert 100 < refused < 500


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data,
        gzip.compress,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n\n", b"\n\n\n"),
        lambda data: data + b"\n",
        lambda data: data.replace(b"_\n", b"_ \n"),
    ],
)
def test_the_way_of_saving_changes_nothing(tmp_path, save):
    text = "# text = é\n" + notation("é/0/root | abcdefgh/0/root abcdefghi/1/dep abcdefghj/1/dep")
    (tmp_path / "file").write_bytes(save(text.encode()))
    assert "".join(read_valid(tmp_path / "file", RULES).serialised()) == text


def test_a_file_of_several_batches_is_read_whole(tmp_path):
    sentences = [notation(f"{'w' * 900}{n % 700}/0/root x{n}/1/dep") for n in range(2_500)]
    path = tmp_path / "file"
    path.write_text("".join(sentences))
    assert path.stat().st_size > BATCH_BYTES
    columns = read_valid(path, RULES)
    assert list(columns.serialised()) == sentences
    assert len(columns.column("form").values) == 700 + 2_500
    assert columns.word_place(4_999).endswith("line 7499, sentence 2500")
