import gzip
import re
import shutil

import pytest

import harness
from harness.evaluation import check_tree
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
        assert conllu.dumps([sentence]).startswith(
            "# a note\n# sent_id = mine\n# text = del\n1-2\tdel\t"
        )
        assert (sentence[1]["misc"], sentence[1]["xpos"]) == ("Gloss=of", "x")


def test_the_old_enhanced_graph_goes_with_the_old_heads(parse, caplog):
    given = CONLLU.replace("_\t_\t_\tGloss", "0\troot\t0:root\tGloss")
    [parsed, _] = conllu.loads(parse(input=given * 2).stdout)
    assert [(t["form"], t["deps"]) for t in parsed] == [("del", "_"), ("de", "_"), ("el", "_")]
    assert caplog.text.count("DEPS and empty nodes") == 1
    [filled] = conllu.loads(parse("--fill", input=given).stdout)
    assert [token["deps"] for token in filled] == ["_", "0:root", "_", "2:dep"]


@pytest.mark.parametrize(
    ("arguments", "input", "message"),
    [
        ([], b"", "is empty"),
        ([], b"caf\xe9", "not UTF-8"),
        ([], b"word " * 1500, "1,500 words"),
        ([], b"w" * 5000, "5,000 characters"),
        ([], b"1\tonly two columns\n", "2 columns"),
        ([], b"1 a _ _ _ _ _ _ _ _\n", "tab-separated"),
        ([], b"1\tThe first point\n", "add --from text"),
        (["--keep-tags"], b"Text.", "needs CoNLL-U"),
        (["--fill"], b"Text.", "--fill needs CoNLL-U"),
        (["--offsets"], CONLLU.encode(), "--offsets needs text"),
        ([], b"Hi.\r\n\r\nA\r\n" + b"w" * 5000, "<stdin> line 4, sentence 2: a FORM of 5,000"),
        (["--from", "lines"], b"Hi.\n\n" + b"a. " * 600, "line 3, sentence 2: a sentence of 1,200"),
        (["--from", "tokens"], b"Hi\ncaf\xe9", "line 2: not UTF-8"),
        (["--train-words", "50"], b"Text.", "no finished"),
        (["--model", "m"], b"Text.", "names a stored run"),
        (["--seed", "2"], b"Text.", "Run `harness run-all` with the same options"),
        (["--treebank", "demo_small"], b"Text.", "no finished model"),
        (["--set", "parser.bust=1"], b"Text.", "no such setting"),
    ],
    ids=range(18),
)
def test_refusals(parse, arguments, input, message):
    done = parse(*arguments, input=input)
    assert done.exit_code and not done.stdout
    assert message in done.stderr


def test_the_kind_can_be_stated_and_what_a_plug_in_prints_stays_out(parse):
    done = parse("--from", "text", "--set", "parser.sabotage=print('hi')", input="1\tapple")
    assert [token["form"] for token in conllu.loads(done.stdout)[0]] == ["1", "apple"]


@pytest.mark.parametrize("kind", ["text", "conllu"])
def test_a_long_input_is_parsed_before_its_end_is_read(lab, kind):
    lab.run()
    trained = harness.load_system(lab.toy, "demo_big", release="demo", workdir=lab.workdir)
    unit = "Antidisestablishmentarianism prevails.\n\n" if kind == "text" else CONLLU
    (file := lab.folder / "input").write_bytes(unit.encode() * 30_000 + b"\xff")
    assert next(trained.parse_files(file)).metadata["sent_id"] in ("1", "mine")


def test_an_output_that_is_no_tree_becomes_the_nearest_one(parse, caplog):
    cycle = "for word, head in zip(sentences[0], [2, 1, 0, 0]): word['head'] = head"
    done = parse("--from", "tokens", "--set", f"parser.sabotage={cycle}", input="a b c d")
    heads = [word["head"] for word in conllu.loads(done.stdout)[0]]
    assert not check_tree(conllu.loads(done.stdout)[0]) and "not a tree" in caplog.text
    assert sum(head == given for head, given in zip(heads, [2, 1, 0, 0], strict=True)) == 2


def test_an_unknown_argument_is_named(lab):
    lab.run()
    trained = harness.load_system(lab.toy, "demo_big", release="demo", workdir=lab.workdir)
    with pytest.raises(harness.HarnessError, match=r"no argument offset\. Did you mean offsets"):
        trained.parse(TEXT, offset=True)


def test_a_variant_names_a_run(lab):
    lab.run()
    lab.run(settings={"tagger.forget": "true"}, seeds=[2])
    variant = parse_with(lab, f"{lab.toy}[tagger.forget=true, seed=2]", "demo_big").stdout
    by_options = parse_with(lab, lab.toy, "demo_big", "--set=tagger.forget=true", "--seed=2").stdout
    assert "\troot\t" in variant
    assert variant == by_options != parse_with(lab, lab.toy, "demo_big").stdout


def parse_with(lab, system, treebank, *arguments):
    options = ["--release", "demo", "--system", system, "--treebank", treebank]
    return lab.cli("parse", *options, *arguments, input=CONLLU)


def test_a_later_run_from_gold_input_does_not_hide_the_stored_tokenizer(lab):
    options = ["--release", "demo", "--system", lab.toy, "--treebank", "demo_big"]
    first = lab.run()
    expected = lab.cli("parse", *options, input=TEXT).stdout
    lab.store.update(first, system_id="0" * 24)  # As if its tokenizer predicted otherwise then.
    lab.run(input="gold-tags")
    assert "\troot\t" in expected
    assert lab.cli("parse", *options, input=TEXT).stdout == expected
    assert parse_with(lab, lab.toy, "demo_big").exit_code == 0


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
    assert parse_with(lab, lab.toy, folder).exit_code == 0


def forms(done):
    return [" ".join(row["form"] for row in sentence) for sentence in conllu.loads(done.stdout)]


def test_a_line_is_a_sentence_whatever_the_tokenizer_thinks(parse):
    lines = "\ufeffAna runs. It runs\r\n\r\nand\u2028so 10\xa0000, too\rEnd"
    done = parse("--from", "lines", input=lines.encode())
    assert forms(done) == ["Ana runs . It runs", "and so 10 000 , too", "End"]
    assert "# text = Ana runs. It runs\n" in done.stdout
    assert done.stdout.count("\troot\t") == 3
    done = parse("--from", "tokens", input=lines.encode())
    assert forms(done) == ["Ana runs. It runs", "and so 10\xa0000, too", "End"]


@pytest.mark.parametrize("kind", ["text", "lines", "tokens"])
def test_offsets_count_the_files_own_characters(parse, kind):
    content = "\ufeff\r\n  Café 𝔞a a.  \r\n\r\n\r\n\fIt\truns,\u2029it\rruns!\n"
    content += ("a" * 900 + " a.\r\n") * 130  # Long enough to be read in pieces.
    done = parse("--from", kind, "--offsets", input=content.encode())
    tokens = [token for sentence in conllu.loads(done.stdout) for token in sentence]
    spans = [
        tuple(map(int, re.search(r"TokenRange=(.*):(.*)", t["misc"]).groups())) for t in tokens
    ]
    pattern = r"[^\s\ufeff]+" if kind == "tokens" else r"\w+|[^\s\ufeff]"
    assert spans == [found.span() for found in re.finditer(pattern, content)]


def test_other_shapes_of_conllu(lab, parse):
    expected = parse(input=CONLLU).stdout
    assert parse(input=gzip.compress(CONLLU.encode())).stdout == expected
    plus = "# global.columns = FORM ID UPOS\nAna\t1\tX\nruns\t2\tX\n\n"
    assert forms(parse(input=gzip.compress(plus.encode()))) == ["Ana runs"]
    (lab.folder / "prose.conll").write_text("Not columns.\n")
    assert "1 column" in parse(lab.folder / "prose.conll").stderr
    assert "not a whole gzip" in parse(input=gzip.compress(TEXT.encode())[:-9]).stderr


def test_files_and_folders(lab, parse, caplog):
    folder, out = lab.folder / "texts", lab.folder / "out"
    folder.mkdir()
    (folder / "a.txt").write_bytes(TEXT.encode())
    (folder / "b.txt.gz").write_bytes(gzip.compress(b"It runs."))
    (folder / "c.conllu").write_text(CONLLU)
    (folder / "d.docx").write_bytes(b"\xff")
    together = conllu.loads(parse(folder).stdout)
    assert [sentence.metadata["sent_id"] for sentence in together] == [*"1234", "mine"]
    assert together[3].metadata["newdoc id"] == str(folder / "b.txt.gz")
    assert "not d.docx" in caplog.text
    for _ in range(2):
        assert parse(folder, "-o", out).output == ""
    assert sorted(path.name for path in out.glob("[!.]*")) == ["a.conllu", "b.conllu", "c.conllu"]
    assert (out / "b.conllu").read_text() == parse(folder / "b.txt.gz").stdout.replace(
        "sent_id = ", "sent_id = b-"
    )
    assert "would replace" in parse(folder, "-o", folder).stderr
    assert "would both be written" in parse(folder, out, "-o", lab.folder / "new").stderr
    (folder / "c.conllu").write_text(CONLLU + "1\tbroken\n")
    before = (out / "c.conllu").read_bytes()
    assert "c.conllu line 8" in parse(folder, "-o", out).stderr
    assert (out / "c.conllu").read_bytes() == before


def test_later_stages_read_what_is_given(parse):
    [filled] = conllu.loads(parse("--fill", input=CONLLU.replace("\tADP\t", "\t_\t")).stdout)
    assert [(t["lemma"], t["upos"], t["head"]) for t in filled[1:3]] == [
        ("de", "NOUN", 2),
        ("el", "VERB", 0),
    ]


def test_a_task_and_a_sample_name_a_run(lab):
    lab.run(train_words=[200])
    options = ["--task", "demo", "--system", lab.toy, "--treebank", "demo_big"]
    assert "\troot\t" in lab.cli("parse", *options, "--train-words", 200, input=TEXT).stdout
