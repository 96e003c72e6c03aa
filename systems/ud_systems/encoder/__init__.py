"""Word vectors from a pretrained Hugging Face encoder, such as XLM-R (Conneau et al. 2020)."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from conllu import TokenList
from pydantic import Field, NonNegativeInt

from harness.contract import Context, FitStage, HarnessError, Model
from ud_treebanks.files import blob_id


class Encoder(FitStage):
    """Serves a parser frozen vectors. Its training computes them, and their mean and deviation."""

    writes = ()
    path_settings = ("model",)
    uses_seed = False
    loads_read_only = True

    #: A name on the Hugging Face hub, or a local folder.
    model: str = Field(default="FacebookAI/xlm-roberta-base", min_length=1)
    #: The hub's branch, tag or commit.
    revision: str = "main"
    #: The layers to average; 0 is the embeddings. Layers above them are never run.
    layers: tuple[NonNegativeInt, ...] = Field(default=(6, 7, 8, 9), min_length=1)
    #: The most pieces that the encoder reads at once, if its own limit is not lower.
    window: int = Field(default=512, ge=8)
    #: "auto" is bfloat16 where the processor has instructions for it, else float32.
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    holdout: float = Field(default=0, ge=0, lt=1)

    @property
    def source(self) -> str:
        return str(Path(self.model).expanduser())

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
        from ud_systems.neural.network import choose_precision

        return choose_precision(self.dtype, device)

    def fit(
        self, train: list[TokenList], dev: list[TokenList], folder: Path, context: Context
    ) -> None:
        from ud_systems.encoder.vectors import FrozenEncoder

        FrozenEncoder(self, context).fit(train, dev, folder)

    def load(self, folder: Path, context: Context) -> Model:
        from ud_systems.encoder.vectors import EncoderVectors

        return EncoderVectors(self, context, folder)


@cache
def _content(path: Path, modified: int) -> str:
    """Weights are large, so a process hashes them again only if they were `modified`."""
    return blob_id(path)
