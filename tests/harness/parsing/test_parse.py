import io
import shutil
import tracemalloc

import pytest

from harness.parsing import pipeline
from harness.parsing.stored import StoredSystem
from ud_treebanks import conllu, demo, text

TEXT = "Ana sees a dog. It\nruns!\n\nCafé time?\n"
CONLLU = (
    "# a note\n# sent_id = mine\n"
    "1-2\tdel\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\tde\t_\tADP\tx\t_\t_\t_\t_\tGloss=of\n"
    "2\tel\t_\tVERB\ty\t_\t_\t_\t_\t_\n"
    "2.1\tgap\t_\t_\t_\t_\t_\t_\t2:dep\t_\n\n"
)


@pytest.fixture
def parse(lab):
    lab.run()
    options = ["--release", "demo", "--system", lab.toy, "--treebank", "demo_big"]
    return lambda *arguments, input=None: lab.cli("parse", *options, *arguments, input=input)


def test_it_predicts_as_the_run_did_and_needs_no_data(lab, parse):
    shutil.rmtree(lab.store.data)
    parsed = conllu.loads(parse(input=text.raw_text(demo.gold("demo_big", "test"))).stdout)
    stored = conllu.read(lab.store.prediction(lab.store.results()[0]))
    assert [list(sentence) for sentence in parsed] == [list(sentence) for sentence in stored]
    assert [sentence.metadata["sent_id"] for sentence in parsed[:2]] == ["1", "2"]


@pytest.mark.parametrize("clean", [TEXT, CONLLU], ids=["text", "conllu"])
def test_input_as_people_save_it(lab, parse, clean):
    expected = parse(input=clean.encode()).stdout
    assert "\troot\t" in expected
    for saved in [
        "\ufeff" + clean,
        clean.replace("\n", "\r\n"),
        "\n" + clean.replace("\n\n", "\n\n\n"),
        clean.rstrip(),
    ]:
        (lab.folder / "saved").write_bytes(saved.encode())
        assert parse(lab.folder / "saved").stdout == parse(input=saved.encode()).stdout == expected


def test_conllu_keeps_all_that_is_not_predicted(parse):
    [tagged] = conllu.loads(parse(input=CONLLU).stdout)
    [kept] = conllu.loads(parse("--keep-tags", input=CONLLU).stdout)
    assert [(t["upos"], t["head"]) for t in kept[1:3]] == [("ADP", 2), ("VERB", 0)]
    assert [token["lemma"] for token in tagged[1:3]] == ["de", "el"]
    for sentence in (tagged, kept):
        assert conllu.dumps([sentence]).startswith("# a note\n# sent_id = mine\n1-2\tdel\t")
        assert (sentence[1]["misc"], sentence[1]["xpos"], sentence[3]["deps"]) == (
            "Gloss=of",
            "x",
            "2:dep",
        )


@pytest.mark.parametrize(
    ("arguments", "input", "message"),
    [
        ([], b"", "is empty"),
        ([], b"caf\xe9", "not UTF-8"),
        ([], b"word " * 1500, "1,500 words"),
        ([], b"w" * 5000, "5,000 characters"),
        ([], b"1\tonly two columns\n", "2 columns"),
        ([], b"1 a _ _ _ _ _ _ _ _\n", "tab-separated"),
        (["--keep-tags"], b"Text.", "needs CoNLL-U"),
        (["--seed", "2"], b"Text.", "Run `harness run-all` with the same options"),
        (["--treebank", "demo_small"], b"Text.", "no finished tagger"),
        (["--set", "parser.bust=1"], b"Text.", "no such setting"),
    ],
    ids=range(10),
)
def test_refusals(parse, arguments, input, message):
    done = parse(*arguments, input=input)
    assert done.exit_code and not done.stdout
    assert message in done.stderr


def test_the_kind_can_be_stated_and_what_a_plug_in_prints_stays_out(parse):
    done = parse("--from", "text", "--set", "parser.sabotage=print('hi')", input="1\tapple")
    assert [token["form"] for token in conllu.loads(done.stdout)[0]] == ["1", "apple"]


@pytest.mark.parametrize("kind", ["text", "conllu"])
def test_memory_is_flat_on_ten_times_the_input(lab, monkeypatch, kind):
    lab.run()
    monkeypatch.setattr(pipeline, "BATCH_WORDS", 100)
    monkeypatch.setattr(text, "PASSAGE_SIZE", 500)
    trained = pipeline.Pipeline(lab.toy, "demo_big", release="demo", workdir=lab.workdir)

    def peak(copies):
        file = io.BytesIO(((TEXT + "\n" if kind == "text" else CONLLU * 3) * copies).encode())
        tracemalloc.start()
        if kind == "text":
            parsed = trained.parse_text(text.passages(file, "input"))
        else:
            parsed = trained.parse_sentences(conllu.stream(file, "input"))
        assert sum(1 for _ in parsed) == 3 * copies
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(400) < 1.5 * peak(40)


def parse_with(lab, system, treebank, *arguments):
    options = ["--release", "demo", "--system", system, "--treebank", treebank]
    return lab.cli("parse", *options, *arguments, input=CONLLU)


def test_a_run_with_attachment_scoring_can_parse(lab, caplog):
    with (lab.folder / "toys.py").open("a") as file:
        file.write("class Blind(Parser):\n    reads = ('form',)\n")
    blind = lab.recipe("blind", 'extends = "toy.toml"\nstages.parser.stage = "toys.py:Blind"')
    lab.run(system=blind, scoring="attachment")
    [parsed] = conllu.loads(parse_with(lab, blind, "demo_big").stdout)
    assert [(t["upos"], t["head"]) for t in parsed[1:3]] == [("ADP", 0), ("VERB", 1)]
    assert "No tagger has been trained" in caplog.text


def test_a_chosen_parent_never_passes_for_a_treebanks_own_model(lab):
    folder = lab.folder / "my data"
    folder.mkdir()
    conllu.write(folder / "test.conllu", demo.gold("demo_none", "test"))
    lab.run(str(folder), parents={"my data": "demo_small"})
    assert "give --treebank demo_small" in parse_with(lab, lab.toy, folder).stderr
    assert "\troot\t" in parse_with(lab, lab.toy, "demo_small").stdout


def test_a_setting_with_spaces_finds_its_models(lab):
    system = lab.recipe("borrower", 'extends = "toy.toml"\n[multi_source]\ncap = 100')
    lab.run("demo_small", system, settings={"multi_source.pool": "demo_big, demo_none"})
    asked = "--set=multi_source.pool=demo_big, demo_none"
    assert "\troot\t" in parse_with(lab, system, "demo_small", asked).stdout
    assert "no finished" in parse_with(lab, system, "demo_small").stderr


def test_each_seed_keeps_the_data_that_it_was_trained_on(lab):
    folder = lab.folder / "mine"
    folder.mkdir()
    for seed, code in [(1, "demo_big"), (2, "demo_small")]:
        for split in ("train", "dev", "test"):
            conllu.write(folder / f"{split}.conllu", demo.gold(code, "test"))
        lab.run(str(folder), seeds=[seed])
    assert [parse_with(lab, lab.toy, folder, "--seed", n).exit_code for n in (1, 2)] == [0, 0]


def test_decomposed_letters_are_kept_and_draw_one_warning(parse, caplog):
    parse(input=TEXT)
    assert "NFC" not in caplog.text
    assert "\tCafe\u0301\t" in parse(input=CONLLU.replace("\tde\t", "\tCafe\u0301\t") * 2).stdout
    assert caplog.text.count("is not in Unicode NFC") == 1


def test_a_folder_need_not_outlive_its_models(lab):
    folder = lab.folder / "demo_big"  # Named as a treebank of the release, whose models differ.
    folder.mkdir()
    for split in ("train", "dev", "test"):
        conllu.write(folder / f"{split}.conllu", demo.gold("demo_none", "test"))
    lab.run()
    assert "no finished" in parse_with(lab, lab.toy, folder).stderr
    assert parse_with(lab, lab.toy, "DEMO_BIG").exit_code == 0
    lab.run(str(folder))
    shutil.rmtree(folder)
    trained = StoredSystem(lab.toy, str(folder), release="demo", workdir=lab.workdir)
    assert trained.treebank == "demo_big-own"
    assert parse_with(lab, lab.toy, folder).exit_code == 0
