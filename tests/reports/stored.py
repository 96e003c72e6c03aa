"""A small work directory of outputs with known errors, awkward scripts and awkward names."""

import random

from harness.evaluation import score
from harness.files import write_text
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir
from ud_reports import published
from ud_treebanks import conllu
from ud_treebanks.files import blob_id
from ud_treebanks.sentences import from_forms, words

FORMS = {
    "en_pud": ["</script><b>", "<!--", "$x$", "&amp;"],
    "he_htb": ["שלום", "לך", "עולם", "יפה"],
    "zh_gsd": ["我们", "喜欢", "句法", "分析"],
}
BEST, MARKUP, FORMULA = "best", "</script><b>a_&%", "=SUM(A1)"
#: The share of sentences with each of two errors, for each seed of a system.
RATES = {BEST: [0.1, 0.2], MARKUP: [0.3, 0.25], FORMULA: [0.6]}
SENTENCES = 40


def parse(code, rate=0.0, seed=0):
    """At that rate each, nsubj is taken for obj, and amod has the wrong head."""
    rng = random.Random(f"{code} {rate} {seed}")
    sentences = [from_forms(FORMS[code]) for _ in range(SENTENCES)]
    for sentence in sentences:
        subject = "obj" if rng.random() < rate else "nsubj"
        arcs = [(2, subject), (0, "root"), (2, "obj"), (2 if rng.random() < rate else 3, "amod")]
        for word, (head, deprel) in zip(words(sentence), arcs, strict=True):
            word.update(head=head, deprel=deprel, upos="X")
    return sentences


def add(store, system, code, rate, seed=1, **fields):
    gold, output = parse(code), parse(code, rate, seed)
    given = {"release": "2.2", "group": published.groups()[code], "data": {"test": code}} | fields
    if given["data"]["test"] != code:  # Another edition of the file.
        gold[0].metadata["edition"] = given["data"]["test"]
    counts = dict(score(gold, output))
    result = Result(
        system=system, treebank=code, seed=seed, counts=counts, sentences=SENTENCES, **given
    )
    write_text(store.prediction(result), conllu.dumps(output))
    write_text(store.gold(result), conllu.dumps(gold))
    data = result.data | {"test": blob_id(store.gold(result))}
    result = Result.of(result, data=data, prediction_hash=blob_id(store.prediction(result)))
    write_text(store.gold(result), conllu.dumps(gold))
    return store.add_result(result)


def workdir(folder):
    store = Workdir(folder)
    for system, rates in RATES.items():
        for code in FORMS:
            for seed, rate in enumerate(rates, start=1):
                add(store, system, code, rate, seed)
    return store
