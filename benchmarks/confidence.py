"""How true the confidences of a work directory's biaffine models are, from gold test tokens.

python -m benchmarks.confidence WORKDIR
"""

import sys
from pathlib import Path

import pandas as pd

from harness.contract import Context
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir
from ud_systems.biaffine import Biaffine
from ud_systems.encoder import Encoder
from ud_treebanks import conllu
from ud_treebanks.relations import universal
from ud_treebanks.sentences import blank, words

BINS = 10


def judged_words(workdir: Workdir, result: Result) -> pd.DataFrame:
    """The model is loaded by hand, so that it reads the vectors that the run has cached."""
    needs = {}
    if record := result.stages.get("encoder"):
        context = Context(cache=workdir.cache)
        needs["encoder"] = Encoder(**record.settings).load(workdir.model(record.key), context)
    record = result.stages["parser"]
    model = Biaffine(**record.settings).load(workdir.model(record.key), Context(needs=needs))
    gold = conllu.read(workdir.gold(result))
    return pd.DataFrame(
        {
            "confidence": word["confidence"],
            "LAS": word["head"] == answer["head"]
            and universal(word["deprel"]) == universal(answer["deprel"]),
            "tag_confidence": word["tag_confidence"],
            "UPOS": word["upos"] == answer["upos"],
        }
        for pair in zip(model.predict(list(map(blank, gold))), gold, strict=True)
        for word, answer in zip(*map(words, pair), strict=True)
    )


def calibration_error(confidence: pd.Series, right: pd.Series) -> float:
    """The mean gap between confidence and accuracy, over bins with equally many words."""
    bins = pd.qcut(confidence.rank(method="first"), BINS, labels=False)
    return (confidence - right).groupby(bins).sum().abs().sum() / len(right)


def auroc(confidence: pd.Series, right: pd.Series) -> float:
    """The chance that a wrong word is less sure than a right one."""
    rights, wrongs = right.sum(), (~right).sum()
    return (confidence.rank()[right].sum() - rights * (rights + 1) / 2) / (rights * wrongs)


def main(folder: Path) -> None:
    workdir, rows = Workdir(folder), []
    for result in workdir.results():
        if result.system.startswith("biaffine") and (result.split, result.seed) == ("test", 1):
            table = judged_words(workdir, result)
            row = {"system": result.system, "treebank": result.treebank}
            for name, metric in (("confidence", "LAS"), ("tag_confidence", "UPOS")):
                row[f"{metric} error"] = calibration_error(table[name], table[metric])
                row[f"{metric} AUROC"] = auroc(table[name], table[metric])
            rows.append(row)
    table = pd.DataFrame(rows).set_index(["system", "treebank"]).sort_index()
    print(table.round(3).to_string(), table.groupby("system").mean().round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
