"""The inputs that a system may be given, and the metrics that score its output."""

from typing import Literal, get_args

#: From the nearest to raw text to the furthest.
Input = Literal["raw", "official-tokens", "official-tags", "gold-tokens", "gold-tags"]
INPUTS: tuple[Input, ...] = get_args(Input)

Scoring = Literal["conll18", "attachment"]
SCORINGS: tuple[Scoring, ...] = get_args(Scoring)

#: The metrics of the 2018 task, in the order of its scorer.
METRICS = (
    *("Tokens", "Sentences", "Words", "UPOS", "XPOS", "UFeats", "AllTags", "Lemmas"),
    *("UAS", "LAS", "CLAS", "MLAS", "BLEX"),
)
#: The metrics that each scoring gives.
METRICS_OF = {"conll18": METRICS, "attachment": ("LA", "UAS", "LAS")}
#: The metrics of the enhanced graph, which either scoring gives on request.
ENHANCED = ("ELAS", "EULAS")
#: The metrics that a table shows by default, in the order that papers print them.
HEADLINE = {"conll18": ("LAS", "MLAS", "BLEX"), "attachment": ("LA", "UAS", "LAS")}
#: A task's metrics unless it names others. The first one ranks.
TASK_METRICS = {"conll18": ("LAS", "MLAS", "BLEX"), "attachment": ("LAS", "UAS", "LA")}
