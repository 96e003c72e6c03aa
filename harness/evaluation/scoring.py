"""From two files, or two lists of sentences, to their `Evaluation`."""

from collections.abc import Iterable
from io import BytesIO
from os import PathLike

from conllu import TokenList

from harness.errors import HarnessError
from harness.evaluation.alignment import align
from harness.evaluation.columns import Columns
from harness.evaluation.counts import Rules, Scores
from harness.evaluation.labels import warn_about_labels
from harness.evaluation.lenient import repair
from harness.evaluation.logs import log
from harness.evaluation.reading import as_content, from_bytes, from_sentences, read_content
from harness.evaluation.words import Evaluation
from ud_treebanks import conllu
from ud_treebanks.conditions import Scoring
from ud_treebanks.errors import DataError

#: The path of a CoNLL-U file, or its sentences.
PathOrSentences = str | PathLike[str] | Iterable[TokenList]


def read_valid(source: PathOrSentences, rules: Rules, name: str | None = None) -> Columns:
    """Read gold or an output, and refuse it if it is invalid under the rules.

    Messages call it `name`, or else by its path.
    """
    name = name or _name(source, "gold")
    if isinstance(source, str | PathLike):
        return _checked(from_bytes(read_content(source, name), name), rules)
    return _checked(from_sentences(source, name), rules)


def evaluate(
    gold: PathOrSentences | Columns,
    system: PathOrSentences,
    rules: Rules,
    name: str | None = None,
    warn: bool = False,
) -> Evaluation:
    """Align an output, which messages call `name`, with gold. For many, `read_valid` gold once.

    `warn` logs why lenient scoring was needed, and the labels that look like mistakes.
    """
    gold = gold if isinstance(gold, Columns) else read_valid(gold, rules)
    name = name or _name(system, "system")
    if rules.lenient:
        evaluation = _evaluate_leniently(gold, system, rules, name, warn)
    else:
        evaluation = Evaluation(align(gold, read_valid(system, rules, name), rules.scoring), rules)
    if warn:
        repaired = evaluation.penalties is not None
        warn_about_labels(gold, evaluation.system, rules.scoring, repaired)
    return evaluation


def score(
    gold: Iterable[TokenList],
    system: Iterable[TokenList],
    scoring: Scoring = "conll18",
    names: tuple[str, str] = ("gold", "system"),
    enhanced: bool = False,
) -> Scores:
    """Score sentences. A side that is invalid raises a HarnessError under its name in `names`."""
    rules = Rules(scoring, enhanced)
    return evaluate(read_valid(gold, rules, names[0]), system, rules, names[1]).scores


def _evaluate_leniently(
    gold: Columns, system: PathOrSentences, rules: Rules, name: str, warn: bool
) -> Evaluation:
    if isinstance(system, str | PathLike):
        content = read_content(system, name)
    else:
        content = as_content(system)
    try:
        columns = _checked(from_bytes(content, name), rules)
        return Evaluation(align(gold, columns, rules.scoring), rules)
    except (HarnessError, DataError) as fault:
        if warn:
            log.warning("the official rules refuse %s", fault)
    sentences, penalties = repair(gold, conllu.standard_lines(BytesIO(content), name), rules)
    return Evaluation(align(gold, from_sentences(sentences, name), rules.scoring), rules, penalties)


def _checked(columns: Columns, rules: Rules) -> Columns:
    if rules.scoring == "conll18":
        columns.check_trees()
    if rules.enhanced:
        _ = columns.graph  # Building it finds its faults.
    return columns


def _name(source: PathOrSentences, otherwise: str) -> str:
    return str(source) if isinstance(source, str | PathLike) else otherwise
