"""An `Evaluation` as the bytes of a cache file. Gold is not in it, as many outputs share that."""

import hashlib
import json
import zlib
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.evaluation.alignment import UNALIGNED, Alignment
from harness.evaluation.coding import Column
from harness.evaluation.columns import Columns
from harness.evaluation.counts import Ints, Rules, Scores
from harness.evaluation.lenient import Penalties
from harness.evaluation.words import Evaluation

#: Raise this with any change to what is stored, or to how anything is scored.
VERSION = 3


def cache_key(gold_hash: str, output_hash: str, rules: Rules) -> str:
    """A name for all that an evaluation depends on."""
    return hashlib.sha256(repr((VERSION, gold_hash, output_hash, rules)).encode()).hexdigest()[:40]


def to_bytes(evaluation: Evaluation, key: str) -> bytes:
    """A line of JSON and then arrays, compressed. The output's comments are left out."""
    system, scores = evaluation.system, evaluation.scores
    header = {
        "key": key,
        "values": {name: column.values for name, column in system.rows.items()},
        "given_up": list(system.given_up.items()),
        "metrics": list(scores),
        "word_metrics": list(evaluation.correct),
        "scores": {name: value for name, value in vars(scores).items() if name != "by_sentence"},
    }
    # Alignment keeps the order of words, so two sets of flags say all, and compress well.
    system_aligned = np.zeros(system.words, bool)
    system_aligned[evaluation.alignment.system_words] = True
    arrays: list[NDArray[Any]] = [
        *(column.codes for column in system.rows.values()),
        system.first_rows,
        evaluation.alignment.partners != UNALIGNED,
        system_aligned,
        np.packbits(list(evaluation.correct.values()), axis=1),
        np.stack(list(scores.by_sentence.values())),
        np.array(evaluation.penalties or [], np.int64),
    ]
    file = BytesIO()
    file.write(json.dumps(header).encode() + b"\n")
    for array in arrays:
        np.save(file, array.astype(np.min_scalar_type(int(array.max(initial=0)))))
    return zlib.compress(file.getvalue(), 1)


def from_bytes(content: bytes, key: str, gold: Columns, rules: Rules) -> Evaluation | None:
    """The evaluation that was stored under this key, or None if the bytes are anything else."""
    try:
        file = BytesIO(zlib.decompress(content))  # This verifies a checksum.
        header = json.loads(file.readline())
        if header["key"] != key:
            return None
    except (zlib.error, ValueError, LookupError, TypeError):
        return None

    def read() -> Ints:
        return np.asarray(np.load(file), np.int64)

    rows = {
        name: Column(values, np.load(file).astype(np.int32))
        for name, values in header["values"].items()
    }
    first_rows, gold_aligned, system_aligned = read(), read(), read()
    correct = np.unpackbits(np.load(file), axis=1, count=gold.words).view(bool)
    by_sentence, penalties = read(), read()
    sentences = len(first_rows) - 1
    system = Columns("system", rows, first_rows, np.zeros(sentences, np.int64), [""] * sentences)
    system.given_up = dict(header["given_up"])
    partners = np.full(gold.words, UNALIGNED)
    partners[gold_aligned > 0] = np.flatnonzero(system_aligned)
    evaluation = Evaluation(
        Alignment(gold, system, partners), rules, Penalties(*penalties) if penalties.size else None
    )
    evaluation.correct = dict(zip(header["word_metrics"], correct, strict=True))
    evaluation.scores = Scores(dict(zip(header["metrics"], by_sentence, strict=True)))
    vars(evaluation.scores).update(header["scores"])
    return evaluation
