"""The system `llm` against a mock server, and the commands of docs/language-models.md."""

import json
import re
import shlex
import threading
import time
from pathlib import Path

import psutil
import pytest

from tests.harness.chat_server import (
    ChatServer,
    Response,
    asked_forms,
    completion,
    forms_of,
    refusal,
    table,
)
from ud_treebanks import conllu
from ud_treebanks.catalogue import select
from ud_treebanks.fetch import Library, read_files
from ud_treebanks.sentences import words

pytestmark = pytest.mark.usefixtures("inline")

KEY = "sk-test/0123456789abcdef"
GUIDE = (Path(__file__).parents[2] / "docs" / "language-models.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    library, [treebank] = Library(tmp_path_factory.mktemp("demo")), select("demo", ["demo_big"])
    return {split: read_files(library.files(treebank, split)) for split in ("train", "test")}


@pytest.fixture
def gold(demo):
    """Twelve test sentences, no two alike."""
    return list({forms_of(sentence): sentence for sentence in demo["test"]}.values())[:12]


@pytest.fixture
def server(demo, gold, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    server = ChatServer([*demo["test"], *gold])
    yield server
    server.close()


@pytest.fixture
def treebank(lab, gold):
    """A folder with no training set."""
    (folder := lab.folder / "mine").mkdir()
    conllu.write(folder / "test.conllu", gold)
    return folder


@pytest.fixture
def options(server, treebank):
    def make(**settings):
        settings = {"url": server.url, "model": "mock", **settings}
        given = [f"--set=parser.{key}={value}" for key, value in settings.items()]
        return ["--treebank", str(treebank), "--input", "gold-tokens", *given]

    return make


@pytest.fixture
def run(lab, options):
    def run(*arguments, **settings):
        arguments = ["--release", "demo", "--system", "llm", *options(**settings), *arguments]
        return lab.cli("run-all", *arguments)

    return run


def results(lab):
    return json.loads(lab.cli("results", "--format", "json").stdout)


def said(outcome):
    return " ".join(outcome.output.split())


def files_with(text, folder):
    paths = filter(Path.is_file, folder.rglob("*"))
    return [path for path in paths if text.encode() in path.read_bytes()]


def is_second_attempt(request):
    return "earlier answer" in request["messages"][-1]["content"]


def test_a_killed_run_asks_for_no_stored_reply_and_scores_as_an_unbroken_one(
    lab, make_lab, server, gold, options, run
):
    def answer(sentence, request):
        """Two sentences are never trees, and a third only when it is asked for again."""
        if sentence in gold[1:3] or (sentence is gold[3] and not is_second_attempt(request)):
            return completion(f"Your key is {KEY}.\n\n{table(sentence, head=0)}")
        return None

    server.behave = answer
    unbroken = make_lab()
    unbroken.cli("run-all", "--release", "demo", "--system", "llm", *options())
    [expected] = results(unbroken)
    lost = sum(len(words(sentence)) for sentence in gold[1:3])
    right = 100 * (1 - lost / sum(len(words(sentence)) for sentence in gold))
    assert [expected[metric] for metric in ("UPOS", "UAS", "LAS")] == pytest.approx([right] * 3)
    assert (expected["broken_sentences"], expected["lenient"]) == (2, False)
    assert expected["requests"] == len(server.requests) == 12 + 2 * 2 + 1
    assert (expected["prompt_tokens"], expected["completion_tokens"]) == (1700, 119)

    troubled, halfway = set(), threading.Event()

    def with_troubles(sentence, request):
        if sentence in (gold[0], gold[4]) and id(sentence) not in troubled:
            troubled.add(id(sentence))
            if sentence is gold[0]:
                return refusal(429, f"Slow down, {KEY}", retry_after="0.1")
            server.closing.wait()
        if sentence is gold[7]:
            halfway.set()
            server.closing.wait()
        return answer(sentence, request)

    server.behave = with_troubles
    process = lab.start(*options(concurrency=1, timeout=1, retries=50), system="llm")
    assert halfway.wait(60)
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    psutil.wait_procs(children, timeout=2)
    files = [json.loads(path.read_text()) for path in lab.workdir.glob("replies/*/*.json")]
    assert len(files) == 7 + 2 * 2 + 1
    assert "5 requests left" in said(run("--dry-run"))

    server.behave, server.requests = answer, []
    printed = said(run(concurrency=3))
    assert len(server.requests) == 5
    assert not any(file["request"] in server.requests for file in files)
    [resumed] = results(lab)
    for field in ("LAS", "MLAS", "requests", "prompt_tokens", "system_id", "settings", "notes"):
        assert resumed[field] == expected[field]
    assert Path(resumed["prediction"]).read_bytes() == Path(expected["prediction"]).read_bytes()
    assert "gave up on 2 of 12 sentences (16.7%)" in printed
    assert "may be in a language model's training data" in printed
    assert (resumed["outside_resources"], resumed["words_per_second"]) == (True, None)
    assert set(server.keys) == {f"Bearer {KEY}"}
    assert not files_with(KEY, lab.folder) + files_with(KEY, unbroken.folder)


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (refusal(401, f"Incorrect key {KEY[:12]}***"), "refuses the key"),
        (refusal(403, f"{KEY} may not"), "HTTP 403: [key] may not"),
        (refusal(404, "No such model"), "No such model. Check `model`"),
        (refusal(400, "The context is too long"), "The context is too long"),
        (refusal(429, "Pay up", "insufficient_quota"), "over its quota"),
        (refusal(429, "Tomorrow", retry_after="86400"), "asks to wait 86400 s"),
        (refusal(503, "Loading"), "HTTP 503: Loading"),
        (Response(f"<html>Log in with {KEY}</html>"), "no chat completion"),
        (Response({"error": {"message": "Overloaded"}}), "Overloaded"),
        (completion("1\tThe", "abort"), "breaks off its answer"),
        (completion(None, None), "breaks off its answer"),
        (completion("", model="another"), "now answers with the model another"),
        (None, "no reply within the timeout"),
    ],
)
def test_a_fault_of_the_server_stops_the_run_and_breaks_no_sentence(
    lab, server, gold, run, response, cause
):
    def fail(sentence, request):
        if sentence not in gold[:5]:
            return response or server.closing.wait(5) or None
        return None

    server.behave = fail
    stopped = run(retries=0, concurrency=1, timeout=60 if response else 1)
    [result] = results(lab)
    assert (stopped.exit_code, result["status"], result["LAS"]) == (1, "failed", None)
    assert cause in result["error"]
    assert len(server.requests) == 6
    assert KEY[:12] not in stopped.output
    assert not files_with(KEY[:12], lab.folder)

    server.behave, server.requests = lambda *_: None, []
    run()
    [result] = results(lab)
    assert (result["LAS"], result["broken_sentences"], len(server.requests)) == (100, 0, 7)


def test_a_server_that_is_down_stops_the_run(lab, server, run):
    server.close()
    assert run(retries=0).exit_code == 1
    assert "cannot be reached" in results(lab)[0]["error"]


def test_requests_run_at_once_and_all_wait_as_they_are_told(lab, server, run):
    together, times = threading.Barrier(4), []

    def limit(sentence, request):
        times.append(time.monotonic())
        if len(times) > 4:
            return None
        together.wait(10)
        return refusal(429, "Slow down", retry_after="1")

    server.behave = limit
    run()
    assert results(lab)[0]["LAS"] == 100
    assert times[4] - times[3] >= 1


def test_a_reply_that_was_cut_short_is_reported_as_such(lab, server, gold, run):
    server.behave = lambda s, _: completion(table(s)[:-1], "length") if s is gold[0] else None
    assert "wholly wrong (cut short by the token limit: 1)" in said(run(max_tokens=50, attempts=1))
    assert {request["max_tokens"] for request in server.requests} == {50}


def test_only_what_shapes_a_reply_makes_another_system(lab, server, run, monkeypatch):
    def requests(*arguments, **settings):
        server.requests = []
        assert run(*arguments, **settings).exit_code == 0
        return len(server.requests)

    monkeypatch.setenv("OTHER_KEY", "another-secret")
    assert requests(key_variable="OTHER_KEY") == 12
    assert set(server.keys) == {"Bearer another-secret"}
    assert requests(concurrency=1, timeout=9, retries=1) == 0
    assert len(results(lab)) == 1
    assert requests("--seed", "2") == requests("--scoring", "attachment") == 0

    prompt = lab.folder / "prompt.txt"
    prompt.write_text("Parse this.\nWell.")
    changes = [{"model": "other"}, {"temperature": 1}, {"prompt": prompt}]
    changes.append({"url": server.url.replace("/v1", "/v2")})
    assert [requests(**change) for change in changes] == [12] * 4
    assert requests("--seed", "2", temperature=1) == 12
    prompt.write_bytes("\ufeffParse this.\r\nWell.\r\n".encode())
    assert requests(prompt=prompt) == 0
    prompt.write_text("Parse that.")
    assert requests(prompt=prompt) == 12
    assert server.requests[0]["messages"][0]["content"] == "Parse that."
    assert len({result.system_id for result in lab.store.results()}) == 7


def test_replies_outlast_every_cleaning_and_serve_parse(lab, server, gold, treebank, run):
    assert "12 requests left" in said(run("--dry-run"))
    assert not server.requests
    run()
    for path in lab.workdir.glob("results/*"):
        path.unlink()
    assert lab.cli("clean", "--cache", "--unfinished", "--older").exit_code == 0
    assert "0 requests left" in said(run("--dry-run"))
    run()
    settings = ["--set", f"parser.url={server.url}", "--set", "parser.model=mock"]
    model = ["--release", "demo", "--system", "llm", "--treebank", treebank, *settings]
    parsed = lab.cli("parse", *model, treebank / "test.conllu").stdout
    assert list(map(table, conllu.loads(parsed))) == list(map(table, gold))
    assert len(server.requests) == 12


def test_examples_are_drawn_by_the_seed_and_are_no_copies_of_test_sentences(
    lab, server, demo, gold, treebank, run
):
    tested = {forms_of(sentence) for sentence in gold}
    train = [sentence for sentence in demo["train"] if forms_of(sentence) not in tested][:20]
    conllu.write(treebank / "train.conllu", [*gold, *train[:8]])
    conllu.write(treebank / "dev.conllu", train[8:])
    assert "About 12 requests left" in said(run("--dry-run", shots=4))
    drawn = []
    for seed in ("1", "2"):
        server.requests = []
        run("--seed", seed, "--input", "gold-tags", shots=4)
        [examples] = {json.dumps(request["messages"][1:-1]) for request in server.requests}
        drawn.append([answer["content"] for answer in json.loads(examples)[1::2]])
        assert len(drawn[-1]) == 4
        assert set(drawn[-1]) <= set(map(table, train[:8]))
        for question in (request["messages"][-1] for request in server.requests):
            lines = [f"{n}\t{form}" for n, form in enumerate(asked_forms(question), 1)]
            assert question["content"] == "\n".join(lines)
    assert drawn[0] != drawn[1]
    assert "training sentences can serve" in said(run(shots=9))


def test_it_parses_the_tokens_of_any_tokenizer_with_no_key(lab, server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    recipe = lab.recipe(
        "chat",
        f'extends = "llm"\n[stages.tokenizer]\nstage = "toys.py:Tokenizer"\n'
        f'[stages.parser]\nurl = "{server.url}"\nmodel = "mock"\nattempts = 1\n',
    )
    result = lab.run(system=recipe)
    assert (result.status, result.input) == ("ok", "raw")
    sentences = conllu.read(lab.store.prediction(result))
    asked = {asked_forms(request["messages"][-1]) for request in server.requests}
    assert asked == set(map(forms_of, sentences))
    assert result.broken_sentences == sum(forms_of(s) not in server.gold for s in sentences)


def test_an_exported_model_cannot_choose_where_the_key_goes(lab, server, gold, treebank):
    folder = lab.folder / "exported"
    settings = ["--set", f"parser.url={server.url}", "--set", "parser.model=mock"]
    options = ["--release", "demo", "--treebank", "demo_big", "--input", "gold-tokens"]
    trained = lab.cli(
        "train", "--system", "llm", *options, *settings, "--set", "parser.shots=1", "-o", folder
    )
    assert trained.exit_code == 0, trained.output
    assert not files_with(KEY, lab.folder)
    server.requests = []
    parse = ["parse", "--model", folder, treebank / "test.conllu"]
    assert "no default address" in said(lab.command(*parse))
    assert not server.requests
    for _ in range(2):
        parsed = lab.command(*parse, *settings).stdout
        assert list(map(table, conllu.loads(parsed))) == list(map(table, gold))


def test_a_json_schema_is_sent_and_its_answer_read(lab, server, run):
    def as_json(sentence, request):
        rows = request["response_format"]["json_schema"]["schema"]["properties"]["words"]
        assert rows["minItems"] == len(words(sentence))
        names = rows["items"]["required"]
        return completion(
            json.dumps({"words": [{n: w[n] for n in names} for w in words(sentence)]})
        )

    server.behave = as_json
    run(json_schema="true")
    assert results(lab)[0]["LAS"] == 100


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": '""'}, "no default address"),
        ({"url": f"http://me:{KEY}@127.0.0.1:1/v1"}, "no name, password or query"),
        ({"url": f"http://127.0.0.1:1/v1?key={KEY}"}, "no name, password or query"),
        ({"url": "127.0.0.1:1"}, "must be an address"),
        ({"key_variable": KEY}, "is not set"),
        ({"prompt": "Parse this"}, "must name a file"),
    ],
)
def test_bad_settings_are_refused_without_quoting_a_secret(lab, server, run, settings, message):
    refused = run(**settings)
    assert (refused.exit_code, server.requests) == (1, [])
    assert message in said(refused)
    assert KEY not in refused.output
    assert not files_with(KEY, lab.folder)


def test_all_systems_are_those_that_can_run(lab):
    planned = lab.cli("run-all", "--release", "demo", "--system", "all", "--dry-run")
    assert planned.exit_code == 0
    assert "left-branching" in planned.stdout
    assert "llm" not in planned.stdout


def test_the_guide(lab, server, monkeypatch):
    guide = GUIDE.replace("http://localhost:8000/v1", server.url)
    monkeypatch.chdir(lab.folder)
    monkeypatch.delenv("HARNESS_WORKDIR", raising=False)
    for name, text in re.findall(r"`([^`\n]+)`:\n\n```\w+\n(.*?)```", guide, re.DOTALL):
        Path(name).write_text(text)
    printed = []
    for line in "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)).splitlines():
        outcome = lab.command(*shlex.split(line)[1:])
        assert outcome.exit_code == 0, outcome.output
        printed.append(outcome.stdout)
    plan, first, beside, listed, _ = printed
    [result] = json.loads(listed)
    assert f"{result['requests']} requests left" in " ".join(plan.split())
    assert len(server.requests) == 3 * result["requests"]
    assert "100.00" in first
    assert re.search(r"left-branching.*my-model.*right-branching|my-model.*left-branching", beside)
    assert server.requests[-1]["messages"][0]["content"].startswith("You are a syntactician.")


def test_a_larger_limit_asks_for_no_stored_reply_again(lab, server, demo, gold, treebank, run):
    tested = {forms_of(sentence) for sentence in gold}
    train = [sentence for sentence in demo["train"] if forms_of(sentence) not in tested][:3]
    # The examples must not change when a larger limit takes in the sentences that these copy.
    conllu.write(treebank / "train.conllu", [*gold[4:], *train])
    counts = []
    for limit in (["--limit", "4"], ["--limit", "9"], []):
        assert run(*limit, shots=3).exit_code == 0
        counts.append(len(server.requests))
        assert f"{12 - counts[-1]} requests left" in said(run("--dry-run", shots=3))
    assert counts == [4, 9, 12]
    assert sorted(result["requests"] for result in results(lab)) == [4, 9, 12]
