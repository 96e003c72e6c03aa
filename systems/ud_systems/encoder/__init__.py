"""Word vectors from a pretrained Hugging Face encoder, such as XLM-R (Conneau et al. 2020)."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, Self

from conllu import TokenList
from pydantic import Field, NonNegativeInt, PositiveInt

from harness.contract import Context, FitStage, HarnessError, Later, Model
from ud_treebanks.files import blob_id

COMMIT_FILE = "commit"
#: The encoders on which int8 has been measured, and the commit that their `main` stands for.
XLM_R = {
    "FacebookAI/xlm-roberta-base": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    "FacebookAI/xlm-roberta-large": "c23d21b0620b635a76227c604d44e43a9f0ee389",
}


class Encoder(FitStage):
    """Serves a parser frozen vectors. Its training computes them, and their mean and deviation."""

    writes = ()
    path_settings = ("model",)
    uses_seed = False
    loads_read_only = True

    #: A name on the Hugging Face hub, or a local folder.
    model: str = Field(default="FacebookAI/xlm-roberta-base", min_length=1)
    #: The hub's branch, tag or commit. A model keeps to the commit that it learnt with.
    revision: str = "main"
    #: The layers to average; 0 is the embeddings. Layers above them are never run.
    layers: tuple[NonNegativeInt, ...] = Field(default=(6, 7, 8, 9), min_length=1)
    #: A word's vector is the mean of its pieces', that beside its last piece's, or with "ends" its
    #: first piece's beside its last.
    pooling: Later[Literal["mean", "mean+last", "ends"]] = "mean"
    #: The layers whose attention between nearby words is served too.
    attention_layers: Later[tuple[PositiveInt, ...]] = ()
    #: The most pieces that the encoder reads at once, if its own limit is not lower.
    window: int = Field(default=512, ge=8)
    #: "auto" is int8 for XLM-R, or else bfloat16, where the processor has it; else float32.
    dtype: Literal["auto", "float32", "bfloat16", "int8"] = "auto"
    holdout: float = Field(default=0, ge=0, lt=1)

    @property
    def source(self) -> str:
        return str(Path(self.model).expanduser())

    @property
    def is_local(self) -> bool:
        return Path(self.source).is_dir()

    @property
    def depth(self) -> int:
        """The number of layers that are run."""
        return max(self.layers + self.attention_layers)

    def check_depth(self, depth: int) -> None:
        if self.depth > depth:
            raise HarnessError(
                f"{self.model} has no layer {self.depth}. "
                f"Set the encoder's layers to some of 0 to {depth}."
            )

    def fingerprint(self) -> str:
        # Planning asks for this, so a missing extra is reported before anything trains.
        if find_spec("transformers") is None:
            raise HarnessError(
                "The encoder needs transformers: pip install '.[transformers]' in the clone"
            )
        files = sorted(path for path in Path(self.source).glob("*") if path.is_file())
        listing = [(path.name, _content(path, path.stat().st_mtime_ns)) for path in files]
        return hashlib.sha256(repr(listing).encode()).hexdigest() if files else ""

    def gpu_memory(self) -> float:
        """A rule of thumb for a base-sized encoder beside a parser."""
        return 4e9

    def precision(self, device: str) -> str:
        from ud_systems.encoder.int8 import has_amx, is_native
        from ud_systems.neural.network import choose_precision

        chosen = choose_precision(self.dtype, device)
        has_int8 = device == "cpu" and is_native()
        if chosen == "int8" and not has_int8:
            raise HarnessError("int8 needs a CPU with AVX-512 VNNI. Leave the dtype at auto.")
        may_round = self.dtype == "auto" and self.model in XLM_R and has_int8
        return "int8" if may_round and not has_amx() else chosen

    def fit(
        self, train: list[TokenList], dev: list[TokenList], folder: Path, context: Context
    ) -> None:
        from ud_systems.encoder.hub import commit_to_train
        from ud_systems.encoder.vectors import FrozenEncoder

        if not self.is_local:
            commit = commit_to_train(self, context.cache)
            (folder / COMMIT_FILE).write_text(commit, encoding="ascii")
        FrozenEncoder(self._at_commit(folder), context).fit(train, dev, folder)

    def load(self, folder: Path, context: Context) -> Model:
        from ud_systems.encoder.vectors import EncoderVectors

        return EncoderVectors(self._at_commit(folder), context, folder)

    def _at_commit(self, folder: Path) -> Self:
        """These settings, with the commit that the model in `folder` learnt with."""
        from ud_systems.encoder.hub import unrecorded_commit

        if self.is_local:
            return self
        path = folder / COMMIT_FILE
        commit = path.read_text(encoding="ascii") if path.exists() else unrecorded_commit(self)
        return self.model_copy(update={"revision": commit})


@cache
def _content(path: Path, modified: int) -> str:
    """Weights are large, so a process hashes them again only if they were `modified`."""
    return blob_id(path)
