"""`biaffine-chars` against UDPipe 1, spaCy and Stanza, on hu_szeged."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ufal import udpipe

import harness
from benchmarks.measure import count_words, path, read, row, seconds, stage_of
from harness.contract import Context
from harness.inference.pipeline import Pipeline
from harness.inference.stored import load_run
from harness.recipes.system import SUPPLIED
from ud_systems.udpipe import UDPipeModel
from ud_treebanks import conllu
from ud_treebanks.sentences import blank
from ud_treebanks.text import raw_text

TREEBANK = "hu_szeged"
SPACY = Path("examples/spacy/spacy.toml")
REPEATS = 5
#: The seconds that a system in a work directory takes from one file to another.
Timer = Callable[[Path, Path, Path], float]


def in_peers(script: str, *arguments: Path) -> dict[str, float]:
    command = ["python3", "-m", f"benchmarks.{script}", *arguments]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def time_ours(workdir: Path, given: Path, output: Path) -> float:
    pipeline = Pipeline(load_run("biaffine-chars", TREEBANK, workdir=workdir))
    pipeline.models(SUPPLIED["gold-tokens"])
    return seconds(lambda: conllu.write(output, pipeline.parse_sentences(conllu.read(given))))


def time_udpipe(workdir: Path, given: Path, output: Path, input: str = "gold-tokens") -> float:
    """Through UDPipe's own reader and writer, so that it pays for none of our code."""
    models = Pipeline(load_run("udpipe", TREEBANK, workdir=workdir)).models(SUPPLIED[input])
    *tokenizer, tagger, parser = (m.model for _, m in models if isinstance(m, UDPipeModel))
    split = str
    if tokenizer:
        split = udpipe.Pipeline(*tokenizer, "tokenize", "none", "none", "conllu").process
    tag = udpipe.Pipeline(tagger, "conllu", "", "none", "conllu").process
    parse = udpipe.Pipeline(parser, "conllu", "none", "", "conllu").process
    return seconds(lambda: output.write_text(parse(tag(split(given.read_text("utf-8")))), "utf-8"))


def time_spacy(workdir: Path, given: Path, output: Path) -> float:
    [(_, model)] = Pipeline(load_run(SPACY, TREEBANK, workdir=workdir)).models(
        SUPPLIED["gold-tokens"]
    )
    return in_peers("with_spacy", model.folder, given, output)["seconds"]


def time_ours_on_text(workdir: Path, given: Path, output: Path) -> float:
    pipeline = Pipeline(load_run("biaffine-chars", TREEBANK, workdir=workdir))
    pipeline.models(SUPPLIED["raw"])
    return seconds(lambda: conllu.write(output, pipeline.parse_text([given.read_text("utf-8")])))


def parsing(source: Path, workdir: Path) -> None:
    for systems, input in ((["biaffine-chars", "udpipe"], "raw"), ([SPACY], "official-tokens")):
        runs = harness.run(systems, TREEBANK, input=input, sources=source, workdir=workdir)
        if errors := runs["error"].dropna().tolist():
            sys.exit("\n".join(errors))
    test = read(source, TREEBANK, "test")
    timers = {"`biaffine-chars`": time_ours, "UDPipe 1": time_udpipe, "spaCy": time_spacy}
    compare("Tagging and parsing", timers, conllu.dumps(map(blank, test)), source, workdir)
    timers = {"`biaffine-chars`": time_ours_on_text, "UDPipe 1": partial(time_udpipe, input="raw")}
    compare("From raw text", timers, raw_text(test), source, workdir)


def compare(task: str, timers: Mapping[str, Timer], text: str, source: Path, workdir: Path) -> None:
    """Each try loads its model anew and untimed, so that no cache has seen the text."""
    size = count_words(read(source, TREEBANK, "test"))
    speeds = dict.fromkeys(timers, 0.0)
    with TemporaryDirectory() as folder:
        given = Path(folder, "given")
        outputs = {name: Path(folder, f"{i}.conllu") for i, name in enumerate(timers)}
        given.write_text(text, "utf-8")
        # They take turns, so that a machine's slow spell does not fall on one of them.
        for name, timer in REPEATS * list(timers.items()):
            speed = size / timer(workdir, given, outputs[name])
            speeds[name] = max(speeds[name], speed)
        for name, speed in speeds.items():
            las = harness.score(path(source, TREEBANK, "test"), outputs[name])["LAS"].f1
            ratio = f"{speed / speeds['UDPipe 1']:.1f} times UDPipe 1"
            row(f"{task}, {name}", ratio, f"{speed:,.0f} words/s; LAS {las:.2f}")


def training(source: Path) -> None:
    train = read(source, TREEBANK, "train")
    learner = stage_of("biaffine-chars", "parser").create(train, Context())
    learner.train_epoch(train[:16], 1)  # The first steps set up the optimiser.
    ours = count_words(train) / seconds(partial(learner.train_epoch, train, 2))
    size = sum(parameter.numel() for parameter in learner.parameters)
    stanza = in_peers("with_stanza", path(source, TREEBANK, "train"))
    theirs = stanza["words"] / stanza["seconds"]
    detail = (
        f"{ours:,.0f} words/s with {size / 1e6:.1f} million weights, "
        f"against {theirs:,.0f} with {stanza['weights'] / 1e6:.1f} million"
    )
    row("`biaffine-chars` training", f"{ours / theirs:.0f} times Stanza's parser", detail)


def main(source: Path, workdir: Path, peers: Path) -> None:
    # The spaCy example runs whichever `python3` is first.
    os.environ["PATH"] = f"{peers / 'bin'}{os.pathsep}{os.environ['PATH']}"
    parsing(source, workdir)
    training(source)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
