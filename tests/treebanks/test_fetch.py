import hashlib
import io
import shutil
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.treebanks.packing import tgz
from ud_treebanks import archives, download, releases, servers, sources
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library, read_files
from ud_treebanks.treebank import ReleaseFile, Treebank

CONTENT = b"1\tHi\thi\tINTJ\t_\t_\t0\troot\t_\t_\n\n"
SHA1 = "b49665235808cb14fe60e17a4f5a8bccc91e6b08"  # From `git hash-object`.
NAME = "xx_y-ud-test.conllu"
PARTS = ["xx_y-ud-train-a.conllu", "xx_y-ud-train-b.conllu"]
FILES = [
    ReleaseFile("test" if n == NAME else "train", n, "Repo", "abc", SHA1) for n in [NAME, *PARTS]
]
TREEBANK = Treebank("2.2", "xx_y", has_train=True, folder="UD_X", files=tuple(FILES))
ON_GITHUB = f"/raw/UniversalDependencies/Repo/abc/{NAME}"


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


def get(data, *given):
    [file] = Library(data, given).files(TREEBANK, "test")
    return file


def leftovers(data):
    return [path for path in data.rglob("*") if path.is_file() and path.suffix != ".lock"]


def put(path, content=CONTENT):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_only_the_needed_file_is_downloaded_and_only_once(server, data):
    server.answers[ON_GITHUB] = [CONTENT]
    with ThreadPoolExecutor(3) as pool:
        [file] = set(pool.map(get, [data] * 3))
    assert (file.path.read_bytes(), file.sha1, file.verified) == (CONTENT, SHA1, True)
    moved = shutil.move(data, data.with_name("moved"))
    assert get(moved).path.read_bytes() == CONTENT
    assert server.asked == [ON_GITHUB]


def test_a_changed_copy_is_fetched_again_and_not_lost(server, data):
    server.answers[ON_GITHUB] = [CONTENT]
    get(data)
    get(data).path.write_bytes(CONTENT[:9])
    assert get(data).path.read_bytes() == CONTENT
    assert [path.read_bytes() for path in data.rglob("*.edited-*")] == [CONTENT[:9]]


@pytest.mark.parametrize(
    ("answer", "cause", "attempts"),
    [
        (404, "HTTP 404", 1),
        (500, "HTTP 500", 4),
        (b"\n<!DOCTYPE html><p>Log in", "HTML page", 1),
        (("cut", CONTENT), "cut off", 4),
        (("cut unannounced", CONTENT), "damaged", 4),
        (CONTENT.replace(b"Hi", b"Ho"), "another file", 4),
        (b"", "damaged", 4),
        (("stall", CONTENT), "stalled", 4),
        ("silence", "stalled", 4),
        ("hang up", "hung up", 4),
    ],
)
def test_a_bad_answer_is_never_data(server, data, monkeypatch, answer, cause, attempts):
    server.answers[ON_GITHUB] = [answer]
    with monkeypatch.context() as patch, pytest.raises(DataError) as error:
        patch.setattr(download, "STALL_SECONDS", 0.1 if cause == "stalled" else 15)
        get(data)
    assert all(piece in str(error.value) for piece in (cause, server.url + ON_GITHUB, "--source"))
    assert len(server.asked) == attempts and not leftovers(data)
    server.answers[ON_GITHUB] = [CONTENT]
    assert get(data).path.read_bytes() == CONTENT


@pytest.mark.parametrize(("asked", "pause"), [(7, 7), ("soon", 30)])
def test_passing_faults_are_retried_after_the_pause_asked_for(
    server, data, clock, caplog, asked, pause
):
    server.answers[ON_GITHUB] = [("retry after", asked), ("cut", CONTENT), CONTENT]
    assert get(data).path.read_bytes() == CONTENT
    assert clock.pauses == [pause, 1] and f"waiting {pause} s" in caplog.text


@pytest.mark.parametrize(("fault", "seconds"), [("hang up", 4), (500, 4), (503, 4), (503, 100)])
def test_an_outage_costs_a_wait(server, data, clock, fault, seconds):
    server.answers[ON_GITHUB] = [CONTENT]
    for name in PARTS:
        server.answers[ON_GITHUB.replace(NAME, name)] = [
            lambda: fault if clock.time < seconds else CONTENT
        ]
    get(data)
    assert len(Library(data).files(TREEBANK, "train")) == 2
    assert seconds <= clock.time < 2 * seconds


def test_with_no_network_only_the_first_file_waits(data, monkeypatch, clock):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(servers, "GITHUB_FILES", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        for split in ("test", "train"):
            with pytest.raises(DataError, match=r"(?s)127.0.0.1.*no connection.*--source"):
                Library(data).files(TREEBANK, split)
    assert clock.time == 6


@pytest.mark.parametrize(("answer", "attempts"), [(429, 4), (("retry after", 3600), 1)])
def test_a_lasting_rate_limit_leads_to_lindat(server, lindat, data, answer, attempts):
    treebank = replace(TREEBANK, release="1.3")
    server.answers[ON_GITHUB] = [answer]
    members = {f"ud-treebanks-v1.3/UD_X/{name}": CONTENT for name in (NAME, *PARTS)}
    lindat.answers["/lindat/11234/1-1699/ud-treebanks-v1.3.tgz"] = [tgz(members)]
    files = Library(data).files(treebank, "test") + Library(data).files(treebank, "train")
    assert [file.verified for file in files] == [True] * 3
    assert server.asked == [ON_GITHUB] * attempts and len(lindat.asked) == 1


def test_a_mirrors_rate_limit_holds_for_all_its_files(server, lindat, data):
    server.answers[f"/UD_X/{NAME}"] = [("retry after", 3600)]
    for split in ("test", "train"):
        with pytest.raises(DataError, match=r"429.*a wait of 3600 s"):
            Library(data, [server.url]).files(TREEBANK, split)
    assert len(server.asked) == 1 and not lindat.asked


@pytest.mark.parametrize("route", [f"UD_X/{NAME}", f"Repo/abc/{NAME}", NAME])
def test_a_mirror(server, data, route):
    server.answers[f"/mirror/{route}"] = [CONTENT]
    assert get(data, server.url + "/empty", server.url + "/mirror/").verified
    assert ON_GITHUB not in server.asked


@pytest.mark.parametrize("kind", ["folder", "tgz", "zip", "url"])
def test_a_source_is_needed_only_once(server, data, tmp_path, kind):
    members = {f"ud-treebanks-v2.2/UD_X/{NAME}": CONTENT}
    server.answers["/ud.tgz?x=1"] = [tgz(members)]
    source = {
        "folder": put(tmp_path / "ud" / "UD_X" / NAME).parents[1],
        "tgz": put(tmp_path / "ud.tgz", tgz(members)),
        "zip": put(tmp_path / "ud.zip", zipped(members)),
        "url": server.url + "/ud.tgz?x=1",
    }[kind]
    file = get(data, source)
    assert file.verified and file.path.read_bytes() == CONTENT and file == get(data)


def test_a_file_that_differs_is_used_and_marked_but_not_kept(server, data, tmp_path, caplog):
    changed = put(tmp_path / "ud" / NAME, CONTENT * 2)
    file = get(data, changed.parent)
    assert (file.path, file.verified) == (changed, False) and file.sha1 != SHA1
    assert "differs from UD 2.2" in caplog.text
    server.answers[ON_GITHUB] = [CONTENT]
    assert get(data).verified


def test_the_real_file_wins_over_one_that_differs(data, tmp_path):
    put(tmp_path / "ud" / "a" / NAME, CONTENT * 2)
    put(tmp_path / "ud" / "b" / NAME, CONTENT * 3)
    with pytest.raises(DataError, match="differ; give a --source with only one"):
        get(data, tmp_path / "ud")
    put(tmp_path / "ud" / "c" / NAME)
    assert get(data, tmp_path / "ud").verified


def test_another_release_never_stands_in(server, data, tmp_path):
    put(tmp_path / "ud" / "ud-treebanks-v2.14" / NAME, CONTENT * 2)
    with pytest.raises(DataError, match="ud: no such file"):
        get(data, tmp_path / "ud")
    assert not server.asked


def test_a_training_set_comes_in_all_its_parts_or_whole(data, tmp_path):
    def train():
        return Library(data, [tmp_path / "ud"]).files(TREEBANK, "train")

    part = put(tmp_path / "ud" / PARTS[0])
    with pytest.raises(DataError, match=f"cannot get {PARTS[1]}"):
        train()
    whole = part.rename(part.with_name("xx_y-ud-train.conllu"))
    assert [(file.path, file.verified) for file in train()] == [(whole, False)]
    put(tmp_path / "ud" / PARTS[1])
    assert [(file.path.name, file.verified) for file in train()] == [(p, True) for p in PARTS]


def test_a_source_with_no_data_is_an_error(server, data, tmp_path):
    with pytest.raises(DataError, match="no such folder or archive"):
        get(data, tmp_path / "typo")
    with pytest.raises(DataError, match=r"holds no \.conllu file"):
        get(data, put(tmp_path / "notes" / "a.txt").parent)
    assert not server.asked


def test_an_empty_file_is_refused(data, tmp_path):
    with pytest.raises(DataError, match="is empty"):
        read_files(Library(data, [put(tmp_path / "ud" / NAME, b"").parent]).files(TREEBANK, "test"))


@pytest.mark.parametrize("pack", [tgz, zipped])
@pytest.mark.parametrize("name", ["../../../out.conllu", "a\\..\\..\\out.conllu", "{}/out.conllu"])
def test_an_archive_cannot_write_outside_its_target(data, tmp_path, pack, name):
    archive = put(tmp_path / "bad", pack({NAME: CONTENT, name.format(tmp_path): CONTENT}))
    with pytest.raises(DataError, match="outside its folder"):
        get(data, archive)
    assert leftovers(tmp_path) == [archive]


def test_links_in_an_archive_lead_nowhere(data, tmp_path):
    archive = put(tmp_path / "ud.tgz", tgz({"link": str(tmp_path), f"link/{NAME}": CONTENT}))
    assert get(data, archive).verified and not (tmp_path / NAME).exists()


@pytest.mark.parametrize("pack", [tgz, zipped])
@pytest.mark.parametrize(("limit", "value"), [("MAX_UNPACKED_BYTES", 1000), ("MAX_MEMBERS", 1)])
def test_an_archive_over_a_limit_is_refused(data, tmp_path, monkeypatch, pack, limit, value):
    monkeypatch.setattr(archives, limit, value)
    with pytest.raises(DataError, match="more than the limit"):
        get(data, put(tmp_path / "big", pack({NAME: CONTENT, "zeros": bytes(1000)})))
    assert not leftovers(data)


@pytest.mark.parametrize("pack", [tgz, zipped])
@pytest.mark.parametrize("kept", [0, 20, -40, -4])
def test_a_truncated_archive_is_refused(server, data, pack, kept):
    server.answers["/ud.tgz"] = [pack({NAME: CONTENT, "more": CONTENT * 99})[:kept]]
    with pytest.raises(DataError, match="not a whole tar or zip archive"):
        get(data, server.url + "/ud.tgz")
    assert not leftovers(data)


def test_a_known_archive_must_have_its_checksum(lindat, data):
    address = "/lindat/11234/1-2837/ud-treebanks-v2.2.tgz"
    lindat.answers[address] = [tgz({NAME: CONTENT})]
    with pytest.raises(DataError, match="damaged"):
        get(data, lindat.url + address)


def test_the_official_archive_may_join_the_training_parts(data, tmp_path, monkeypatch, caplog):
    archive = put(tmp_path / "ud.tgz", tgz({"UD_X/xx_y-ud-train.conllu": CONTENT * 2}))
    release = replace(
        releases.facts("2.2"), sha256=hashlib.sha256(archive.read_bytes()).hexdigest()
    )
    monkeypatch.setattr(sources, "facts", lambda name: release)
    [file] = Library(data, [archive]).files(TREEBANK, "train")
    assert file.verified and not caplog.text
    file.path.write_bytes(CONTENT * 3)
    assert not Library(data, [archive]).files(TREEBANK, "train")[0].verified


RUNS = {"top/runs/input/xx_y-udpipe.conllu": CONTENT, "top/runs/Team/xx_y.conllu": CONTENT}


def test_the_official_runs_are_fetched_only_when_asked_for(server, data):
    server.answers["/lindat/runs.tgz"] = [tgz(RUNS)]
    with pytest.raises(DataError, match="download --official-runs"):
        Library(data).official_input(TREEBANK)
    for _ in range(2):
        assert (Library(data).official_runs() / "Team" / "xx_y.conllu").read_bytes() == CONTENT
    assert Library(data).official_input(TREEBANK).sha1 == SHA1
    assert server.asked == ["/lindat/runs.tgz"]


def test_official_input_from_a_source_and_gold_from_the_network(server, data, tmp_path):
    server.answers[ON_GITHUB] = [CONTENT]
    library = Library(data, [put(tmp_path / "runs.tgz", tgz(RUNS))])
    assert library.official_runs().name == "runs"
    assert library.official_input(TREEBANK) == Library(data).official_input(TREEBANK)
    assert library.files(TREEBANK, "test")[0].verified
    with pytest.raises(DataError, match="no official input"):
        library.official_input(replace(TREEBANK, release="1.3"))


def test_a_users_own_udpipe_output_never_replaces_the_official_input(data, tmp_path):
    official = Library(data, [put(tmp_path / "runs.tgz", tgz(RUNS))]).official_input(TREEBANK)
    put(tmp_path / "mine" / official.path.name, b"my own output")
    with pytest.raises(DataError, match="only one can be the organisers' input"):
        Library(data, [tmp_path / "mine"]).official_input(TREEBANK)
    assert Library(data).official_input(TREEBANK) == official


def test_an_edited_file_that_is_passed_over_draws_a_warning(data, tmp_path, caplog):
    put(tmp_path / "real" / NAME, CONTENT)
    put(tmp_path / "edited" / NAME, CONTENT + b"\n")
    for source, warned in [("real", False), ("real", False), ("edited", True)]:
        assert Library(data, [tmp_path / source]).files(TREEBANK, "test")[0].verified
        assert ("is already here" in caplog.text) == warned


def test_an_official_input_that_is_cut_short_is_not_kept(data, tmp_path):
    cut = put(tmp_path / "runs" / "xx_y-udpipe.conllu", CONTENT[:-1])
    with pytest.raises(DataError, match="not whole"):
        Library(data, [cut.parent]).official_input(TREEBANK)
    assert not leftovers(data)
