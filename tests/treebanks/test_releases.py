"""The releases after 2018, from a loopback server with GitHub's layout."""

import pytest

from harness.errors import HarnessError
from harness.recipes.multi_source import MultiSource
from harness.training.training_sets import TrainingSetChooser
from tests.treebanks.packing import tgz
from ud_treebanks.catalogue import catalogue, parent, select
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library
from ud_treebanks.listing import listed

UD = catalogue("2.17")
#: The training words that the server gives a treebank. Any other has only a test set.
SIZES = {"wo_wtb": 30, "mr_ufal": 3, "hi_hdtb": 50, "ur_udtb": 40, "en_ewt": 90, "id_csui": 20}
SIZES |= {"id_gsd": 60, "th_tud": 10, "lt_hse": 5}


def text(words=1, form="a"):
    return f"1\t{form}\t_\tX\t_\t_\t0\troot\t_\t_\n\n".encode() * words


def files(code):
    return {"test": text()} | ({"train": text(SIZES[code])} if code in SIZES else {})


def address(code):
    return f"/github/UniversalDependencies/{UD[code].folder}/archive/refs/tags/r2.17.tar.gz"


def archive(code, splits):
    top = f"{UD[code].folder}-r2.17"
    members = {f"{top}/{code}-ud-{split}.conllu": content for split, content in splits.items()}
    return tgz(members | {f"{top}/not-to-release/{code}-ud-test.conllu": b"unfinished"})


@pytest.fixture
def github(server):
    for code in UD:
        server.answers[address(code)] = [lambda code=code: archive(code, files(code))]
    return server


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def source(tmp_path):
    def make(*codes):
        for code in codes:
            for split, content in files(code).items():
                (tmp_path / "ud").mkdir(exist_ok=True)
                (tmp_path / "ud" / f"{code}-ud-{split}.conllu").write_bytes(content)
        return [tmp_path / "ud"]

    return make


def trained_on(code, data, sources=(), **policy):
    """Whose models tag, and how many words the parser borrows from each treebank."""
    library = Library(data, sources)

    def named(patterns):
        return select("2.17", patterns, sources, data)

    chooser = TrainingSetChooser(named, library.files, library.describe)
    policy = MultiSource(**policy) if policy else None
    chosen = chooser.for_stages(["tagger", "parser"], *named([code]), policy)
    return chosen["tagger"].treebank, {
        source.treebank: source.words for source in chosen["parser"].borrowed
    }


def fetched(server):
    return {code for code in UD if address(code) in server.asked}


def test_each_release_has_as_many_treebanks_as_ud_announced(server):
    announced = [122, 129, 146, 157, 163, 183, 202, 217, 228, 243, 245, 259, 283, 296, 319, 339]
    assert [len(listed(f"2.{n}")) for n in range(2, 20)] == [*announced, 353, 402]
    wolof = UD["wo_wtb"]
    assert (wolof.language, wolof.family, wolof.licence) == ("Wolof", "Niger-Congo", "CC BY-SA 4.0")
    assert len(select("2.17", ["panel"])) == 9 and not server.asked


@pytest.mark.parametrize("mirror", [None, "/github", "/github/UniversalDependencies/"])
def test_a_treebank_is_downloaded_once_and_is_unverified(server, data, mirror):
    parts = {"train-wt0": text(1), "train-a-1": text(2), "train-ca": text(4)}
    server.answers[address("wo_wtb")] = [archive("wo_wtb", parts | {"dev": text(), "test": text()})]
    library = Library(data, [server.url + mirror] if mirror else [])
    wolof = library.describe(UD["wo_wtb"])
    assert (wolof.group, wolof.train_words) == ("big", 7)
    train = Library(data, download=False).files(UD["wo_wtb"], "train")
    assert [file.path.read_bytes() for file in train] == [text(2), text(4), text(1)]
    assert not any(file.verified for file in train)
    assert server.asked.count(address("wo_wtb")) == 1


def test_a_damaged_copy_is_replaced_only_by_what_it_was(server, data):
    first, changed = (archive("yo_ytb", {"test": text(n)}) for n in (1, 2))
    server.answers[address("yo_ytb")] = [first[:-9], first, first, changed]
    [file] = Library(data).files(UD["yo_ytb"], "test")
    file.path.write_bytes(b"")
    assert Library(data).files(UD["yo_ytb"], "test")[0].path.read_bytes() == text()
    file.path.unlink()
    with pytest.raises(DataError, match="has changed on the server"):
        Library(data).files(UD["yo_ytb"], "test")


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ({"train": text(2)[:-1], "test": text()}, "not whole"),
        ({"test": b"1\ta\n\n"}, "line 1: 2 columns"),
        ({"test": b"\n"}, "is empty"),
        ({"train": text()}, "has no wo_wtb-ud-test.conllu"),
    ],
)
def test_only_whole_conllu_gets_its_name(server, data, splits, message):
    server.answers[address("wo_wtb")] = [archive("wo_wtb", splits)]
    with pytest.raises(DataError, match=message):
        Library(data).describe(UD["wo_wtb"])
    assert not list(data.rglob("*.conllu"))


def test_a_rate_limit_leads_to_lindat(server, lindat, data):
    server.answers[address("wo_wtb")] = [429]
    members = {f"ud-treebanks-v2.17/{code}-ud-test.conllu": text() for code in ("wo_wtb", "yo_ytb")}
    lindat.answers["/lindat/11234/1-6036/ud-treebanks-v2.17.tgz"] = [tgz(members)]
    library = Library(data)
    assert [library.describe(UD[code]).group for code in ("wo_wtb", "yo_ytb")] == ["test-only"] * 2
    assert fetched(server) == {"wo_wtb"} and len(lindat.asked) == 1


def test_a_treebank_without_words_is_refused(server, data):
    assert "ja_bccwj" not in [treebank.code for treebank in select("2.17", ["ja_*"])]
    server.answers[address("wo_wtb")] = [archive("wo_wtb", {"test": text(form="_")})]
    for treebank in select("2.17", ["ja_bccwj", "wo_wtb"]):
        with pytest.raises(DataError, match="distributed without its words"):
            Library(data).files(treebank, "test")
    assert server.asked == [address("wo_wtb")]


def test_only_the_kin_that_the_rules_compare_are_fetched(github, data):
    assert trained_on("wo_wtb", data, below=10) == ("wo_wtb", {})
    assert fetched(github) == {"wo_wtb"}
    assert trained_on("yo_ytb", data) == ("wo_wtb", {})
    assert trained_on("yo_ytb", data, cap=20) == ("wo_wtb", {"wo_wtb": 20})
    assert trained_on("mr_ufal", data, cap=20) == ("mr_ufal", {"hi_hdtb": 10, "ur_udtb": 10})
    kin = {
        code
        for code, treebank in UD.items()
        if treebank.family == "Niger-Congo" or treebank.genus == "Indic"
    }
    assert fetched(github) == kin


def test_the_same_language_comes_before_the_choice_of_2018(github, data):
    assert trained_on("th_pud", data) == ("th_tud", {})
    with pytest.raises(DataError, match="unknown until it is downloaded"):
        parent(UD["th_pud"], UD)


def test_what_is_cached_changes_no_choice(github, data, source):
    assert trained_on("tl_trg", data) == ("id_gsd", {})
    assert trained_on("tl_trg", data, source("tl_trg", "id_csui")) == ("id_csui", {})


def test_a_mirror_of_some_treebanks_is_like_a_folder_of_them(github, data, caplog):
    assert trained_on("tl_trg", data) == ("id_gsd", {})
    mirror = [github.url + "/github/UniversalDependencies"]
    github.answers[address("id_gsd")] = [404]
    assert trained_on("tl_trg", data, mirror) == ("id_csui", {})
    assert "The mirror lacks id_gsd" in caplog.text
    with pytest.raises(DataError, match="cannot get id_gsd"):
        trained_on("tl_trg", data, mirror, pool="id_csui,id_gsd")
    github.answers[address("id_gsd")] = [500]
    with pytest.raises(DataError, match="HTTP 500"):
        trained_on("tl_trg", data, mirror)


def test_the_same_is_borrowed_from_the_panel_anywhere(github, data, source):
    with pytest.raises(DataError, match="lacks gv_cadhan"):
        trained_on("mr_ufal", data, source("mr_ufal", "lt_hse", "hi_hdtb"), pool="panel")
    panel = source(*[treebank.code for treebank in select("2.17", ["panel"])])
    for sources in (panel, []):
        assert trained_on("mr_ufal", data, sources, pool="panel") == ("mr_ufal", {"lt_hse": 5})


def test_with_no_relative_at_hand_the_message_says_what_to_give(github, data, source):
    with pytest.raises(HarnessError, match=r"--parent yo_ytb=TREEBANK.*Niger-Congo"):
        trained_on("yo_ytb", data, source("yo_ytb", "lt_hse"))
    with pytest.raises(DataError, match=r"wo_wtb of UD 2\.17 is in no --source"):
        trained_on("wo_wtb", data, source())
    assert not github.asked


def test_a_parent_never_borrows_from_its_target(data, source):
    sources = source("mr_ufal", "lt_hse", "hi_hdtb")
    known, library = catalogue("2.17", sources), Library(data, sources)
    chooser = TrainingSetChooser(lambda _: list(known.values()), library.files)
    chosen = chooser.for_stages(["parser"], known["lt_hse"], MultiSource(), known["mr_ufal"])
    assert [sample.treebank for sample in chosen["parser"].borrowed] == ["hi_hdtb"]
