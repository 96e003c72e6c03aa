"""Lenient scoring of what language models write."""

import json
import random

import pytest
from click.testing import CliRunner

import harness
from harness.cli import main
from harness.errors import HarnessError
from harness.evaluation import Counts, Rules, evaluate, score
from harness.evaluation.logs import summed_warnings
from tests.harness.evaluation.parses import conllu, random_pair, with_deps
from ud_treebanks.conllu import dumps, loads

A = conllu("Owls/2/nsubj hoot/0/root")
B = conllu("The/2/det voles/3/nsubj hide/0/root")
C = conllu("Hush/0/root")
GOLD = A + B + C


@pytest.fixture
def files(tmp_path):
    def write(system, gold=GOLD):
        paths = tmp_path / "gold.conllu", tmp_path / "system.conllu"
        for path, text in zip(paths, (gold, system), strict=True):
            path.write_bytes(text.encode(errors="surrogateescape"))
        return paths

    return write


def test_a_valid_file_gets_the_official_figures(files):
    rng = random.Random(0)
    for _ in range(30):
        gold, system = random_pair(rng)
        paths = files(system, gold)
        scores = harness.score(*paths, lenient=True)
        assert scores == harness.score(*paths)
        assert scores.official
        # Chatter alone costs nothing, however the system splits the text.
        assert harness.score(*files(f"Sure!\n{system}Done.", gold), lenient=True) == scores


@pytest.mark.parametrize("scoring", ["conll18", "attachment"])
@pytest.mark.parametrize(
    "middle",
    [
        "",
        "I cannot parse this sentence.\n\n",
        B.replace("voles", "moles"),
        B.replace("voles", "v\udce9les"),
        B.replace("\t3\t", "\t9\t"),
        B.replace("\t3\t", "\t_\t"),
        B.replace("nsubj\t_", "nsubj"),
        B.replace("nsubj", "nsubj\t_"),
        B.replace("\t", " "),
        B.replace("2\tvoles\t_\t_\t_\t_\t3\tnsubj\t_\t_", "2 voles _ _ _ _ 3 nsubj _ _"),
        B.replace("3\thide", "4\thide"),
        conllu("The/2/det voles/0/root"),
    ],
)
def test_a_broken_sentence_is_wholly_wrong_and_the_rest_is_scored(files, middle, scoring):
    scores = harness.score(*files(A + middle + C), scoring=scoring, lenient=True)
    assert scores.by_sentence["LAS"].tolist() == [[2, 2, 2], [0, 3, 3], [1, 1, 1]]
    assert not any(rows[1, 0] for rows in scores.by_sentence.values())
    assert (scores.broken_sentences, scores.official) == (1, False)


@pytest.mark.parametrize(
    "system",
    [
        C + A + B,
        GOLD.replace("\n\n", "\n"),
        "\ufeff" + "".join(f"1. Here it is:\n```conllu\n{s[:-1]}```\n" for s in (A, B, C)),
        ("ID\tFORM\tLEMMA\n" + GOLD).replace("\n", "\r\n"),
    ],
)
def test_order_and_wrapping_cost_nothing_but_are_not_official(files, system):
    scores = harness.score(*files(system), lenient=True)
    assert {counts.f1 for counts in scores.values()} == {100}
    assert (scores.broken_sentences, scores.official) == (0, False)


@pytest.mark.parametrize("extra", [B, conllu("So/0/root it/1/dep goes/1/dep")])
def test_an_extra_sentence_costs_precision(files, extra):
    scores = harness.score(*files(A + B + extra + C), lenient=True)
    assert (scores["LAS"], scores["Sentences"]) == (Counts(6, 6, 9), Counts(3, 3, 4))
    assert "1 more are extra" in scores.notes[0]


def test_a_repeated_text_is_matched_by_its_place(files):
    rows = harness.score(*files(A + C + B, C + A + C + B), lenient=True).by_sentence["LAS"]
    assert rows[:, 0].tolist() == [0, 2, 1, 3]


@pytest.mark.parametrize(
    "comment",
    ["# lenient_penalty = broken=1 extra=0 words=0 edges=0\n", "# sent_id = 2\n", "# \udce9\n"],
)
@pytest.mark.parametrize("rest", [A + C, A])
def test_no_comment_changes_a_score(files, comment, rest):
    twin = conllu("Hush/0/dep")
    gold = "# sent_id = 1\n" + C + A + "# sent_id = 2\n" + twin
    plain = harness.score(*files(twin + rest, gold), lenient=True)
    assert harness.score(*files(comment + twin + rest, gold), lenient=True) == plain
    inside = rest.replace("2\thoot", comment + "2\thoot")
    assert harness.score(*files(twin + inside, gold), lenient=True) == plain


def test_an_empty_file_scores_zero_and_a_faulty_gold_file_is_still_refused(files):
    scores = harness.score(*files(""), lenient=True)
    assert (scores["LAS"], scores.broken_sentences) == (Counts(0, 6, 6), 3)
    with pytest.raises(HarnessError, match=r"gold\.conllu line 5"):
        harness.score(*files(GOLD, GOLD.replace("\t3\t", "\t2\t")), lenient=True)


def test_breaking_sentences_never_raises_a_score(files):
    rng = random.Random(0)
    for _ in range(80):
        gold, system = (with_deps(text, rng) for text in random_pair(rng))
        valid = score(loads(gold), loads(system), enhanced=True)
        sentences = loads(system)
        for sentence in rng.sample(sentences, rng.randint(1, min(2, len(sentences)))):
            word = next(token for token in sentence if token["id"] == 1)
            word["head"] = rng.choice([1, 99, None])
        broken = harness.score(*files(dumps(sentences), gold), enhanced=True, lenient=True)
        for metric, counts in broken.items():
            assert counts.gold == valid[metric].gold
            assert counts.correct <= valid[metric].correct, (metric, gold, system)
            assert counts.system >= valid[metric].system, (metric, gold, system)


def test_a_missing_sentence_is_no_better_than_one_of_wrong_content_words(files):
    wrong = conllu("The/0/root voles/1/obj hide/1/obj")
    valid = harness.score(*files(A + wrong + C))
    for metric, counts in harness.score(*files(A + C), lenient=True).items():
        assert counts.precision <= valid[metric].precision
        assert counts.f1 <= valid[metric].f1


def test_what_is_kept_of_a_repaired_output_is_its_sound_sentences(files):
    paths = files("Sure!\n# a = b\n" + C + C + B.replace("voles", "moles") + A + A)
    assert evaluate(*paths, Rules(lenient=True)).scored_output() == A + "# a = b\n" + C


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "html", "csv", "json"])
def test_every_format_is_marked(files, format):
    arguments = ["score", *map(str, files(A + C)), "--lenient", "--format", format]
    done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert "not official: 1 of 3 sentences" in done.output
    assert "official" in done.stdout
    if format == "json":
        assert json.loads(done.stdout)["LAS"]["broken_sentences"] == 1


def test_warnings_about_many_files_are_summed_up_by_kind(files, caplog):
    with summed_warnings():
        for label in ("one", "two", "three"):
            harness.score(*files(GOLD.replace("det", label)))
        harness.score(*files(GOLD.replace("det", "root")))
    labels, roots = caplog.messages
    assert "('one' on 1 of 6 words); likewise in 2 more files" in labels
    assert roots.endswith("HEAD is not 0 ('root' on 1 of 6 words)")
