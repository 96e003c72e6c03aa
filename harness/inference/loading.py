"""The one loader: the models that a `ModelCard` lists, ready for a pipeline."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

from harness.errors import HarnessError, UsageError
from harness.inference.model_card import ModelCard
from harness.recipes.system import System
from harness.workdir.model_specs import ModelSpec, recorded_specs
from harness.workdir.models import Store
from ud_treebanks.discovery import treebank_code

log = logging.getLogger(__name__)

#: As `parse --treebank`, it asks a joint model for no treebank's annotation in particular.
NO_TREEBANK = "none"


def chosen_treebank(card: ModelCard, given: str | None) -> str:
    """The treebank of a joint model that `parse --treebank` names, or "" for none of them."""
    codes = card.joint_treebanks
    if given and not codes:
        raise UsageError("This model is of one treebank, so leave --treebank out.")
    if not given:
        return card.treebank
    name = treebank_code(given)
    for code in (given, given.lower(), f"{name}-own", name):
        if code in codes:
            return code
    if given == NO_TREEBANK:
        return ""
    raise HarnessError(
        f"This model was not trained on {given}. As --treebank, give {', '.join(codes)}, or "
        f"{NO_TREEBANK} for text from elsewhere."
    )


@dataclass
class TrainedModels:
    card: ModelCard
    #: The card's stages with their code. It may have further stages, which were never trained.
    system: System
    #: Holds each model under the key that the card gives.
    store: Store
    device: str
    #: The treebank to annotate like, if the models were trained on it jointly with others.
    treebank: str = ""
    #: Opens the models of an earlier run from raw text, for an input that these lack a stage for.
    from_raw_text: Callable[[], "TrainedModels"] | None = None

    @cached_property
    def by_name(self) -> dict[str, ModelSpec]:
        """The card's models, and the stages that need no training."""
        records = {name: stage.record for name, stage in self.card.stages.items()}
        return recorded_specs(self.system, records, self.card.seed)

    def specs(self, supplied: Collection[str]) -> list[ModelSpec]:
        """The models that annotate an input which has the `supplied` columns, in order."""
        try:
            return self._own_specs(supplied)
        except HarnessError:
            if not self.from_raw_text:
                raise
            return self.from_raw_text().specs(supplied)

    def _own_specs(self, supplied: Collection[str]) -> list[ModelSpec]:
        tokenizes = any("text" in spec.stage.reads for spec in self.by_name.values())
        if "text" in supplied and not tokenizes:
            raise HarnessError(
                f"This model of {self.card.system} has no tokenizer. Give it CoNLL-U, use --from "
                "tokens, or train it with --input raw."
            )
        remedy = "give it CoNLL-U that has those columns, with --keep-tags"
        # A run with attachment scoring trains no tagger that the parser can do without.
        for name in self.system.running(supplied, "attachment", remedy):
            if name not in self.by_name:
                raise HarnessError(
                    f"This model of {self.card.system} has no finished {name}. Train it with "
                    f"--input raw --scoring conll18, or {remedy}."
                )
        running = self.system.running(supplied, remedy=remedy)
        for name in running:
            if name not in self.by_name:
                columns = ", ".join(self.system.stages[name].writes)
                log.warning("No %s has been trained, so these are not predicted: %s", name, columns)
        return [self.by_name[name] for name in running if name in self.by_name]
