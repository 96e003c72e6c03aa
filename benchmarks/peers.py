"""`biaffine-chars` against UDPipe 1, spaCy and Stanza, on hu_szeged."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ufal import udpipe

import harness
from benchmarks.measure import count_words, path, read, row, seconds, stage_of
from harness.contract import Context
from harness.parsing.pipeline import Pipeline
from harness.recipes.system import SUPPLIED
from ud_systems.udpipe import UDPipeModel
from ud_treebanks import conllu
from ud_treebanks.sentences import blank

TREEBANK = "hu_szeged"
SPACY = Path("examples/spacy/spacy.toml")
REPEATS = 5


def in_peers(script: str, *arguments: Path) -> dict[str, float]:
    command = ["python3", "-m", f"benchmarks.{script}", *arguments]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def time_ours(workdir: Path, given: Path, output: Path) -> float:
    pipeline = Pipeline("biaffine-chars", TREEBANK, workdir=workdir)
    pipeline.models(SUPPLIED["gold-tokens"])
    return seconds(lambda: conllu.write(output, pipeline.parse_sentences(conllu.read(given))))


def time_udpipe(workdir: Path, given: Path, output: Path) -> float:
    """Through UDPipe's own reader and writer, so that it pays for none of our code."""
    models = Pipeline("udpipe", TREEBANK, workdir=workdir).models(SUPPLIED["gold-tokens"])
    tagger, parser = (model.model for _, model in models if isinstance(model, UDPipeModel))
    tag = udpipe.Pipeline(tagger, "conllu", "", "none", "conllu").process
    parse = udpipe.Pipeline(parser, "conllu", "none", "", "conllu").process
    return seconds(lambda: output.write_text(parse(tag(given.read_text("utf-8"))), "utf-8"))


def time_spacy(workdir: Path, given: Path, output: Path) -> float:
    [(_, model)] = Pipeline(SPACY, TREEBANK, workdir=workdir).models(SUPPLIED["gold-tokens"])
    return in_peers("with_spacy", model.folder, given, output)["seconds"]


def parsing(source: Path, workdir: Path) -> None:
    """Each try loads its model anew and untimed, so that no cache has seen the text."""
    systems = ["biaffine-chars", "udpipe", SPACY]
    runs = harness.run(systems, TREEBANK, input="official-tokens", sources=source, workdir=workdir)
    if errors := runs["error"].dropna().tolist():
        sys.exit("\n".join(errors))
    test = read(source, TREEBANK, "test")
    timers = {"`biaffine-chars`": time_ours, "UDPipe 1": time_udpipe, "spaCy": time_spacy}
    speeds = dict.fromkeys(timers, 0.0)
    with TemporaryDirectory() as folder:
        given = Path(folder, "given.conllu")
        outputs = {name: Path(folder, f"{i}.conllu") for i, name in enumerate(timers)}
        conllu.write(given, map(blank, test))
        # They take turns, so that a machine's slow spell does not fall on one of them.
        for name, timer in REPEATS * list(timers.items()):
            speed = count_words(test) / timer(workdir, given, outputs[name])
            speeds[name] = max(speeds[name], speed)
        for name, speed in speeds.items():
            las = harness.score(path(source, TREEBANK, "test"), outputs[name])["LAS"].f1
            ratio = f"{speed / speeds['UDPipe 1']:.1f} times UDPipe 1"
            row(f"Tagging and parsing, {name}", ratio, f"{speed:,.0f} words/s; LAS {las:.2f}")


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
