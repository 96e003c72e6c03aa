"""Any encoder that the transformers library can run."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, takewhile
from typing import Any

import torch
from torch import Tensor, nn

from harness.contract import HarnessError
from ud_systems.encoder import Encoder
from ud_systems.encoder.hub import fetch
from ud_systems.encoder.splitting import Forms, PieceEncoder, Reading, Window, pool
from ud_systems.neural.network import indices

# In the name of a module that is part of a layer, such as "encoder.layer.3.output".
_NUMBERED = re.compile(r"\.\d+\b")


class Transformer(nn.Module, PieceEncoder):
    """An encoder up to the highest layer that is wanted, with the vectors of the whole model.

    `legacy` is for stored models that learnt from it without `_match_whole_model`.
    """

    def __init__(self, stage: Encoder, legacy: bool = False) -> None:
        import transformers  # It takes seconds, and a parser fed from the cache never needs it.

        super().__init__()
        self.stage = stage
        # It would list every weight of the layers that we leave out.
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            config = _load(transformers.AutoConfig, stage)
            stage.check_depth(config.num_hidden_layers)
            depth, config.num_hidden_layers = config.num_hidden_layers, max(1, stage.depth)
            self.tokenizer = _load(
                transformers.AutoTokenizer, stage, add_prefix_space=True, split_special_tokens=True
            )
            # Loading draws the weights that a file lacks, in the midst of a parser's seeded epoch.
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(0)  # Any that are used must not vary.
                # The faster ways of attending do not give their weights.
                how = {"attn_implementation": "eager"} if stage.attention_layers else {}
                model = _load(transformers.AutoModel, stage, config=config, **how)
        except (OSError, ValueError) as error:
            raise HarnessError(f"Cannot load the encoder {stage.model}: {error}") from error
        # The config of a T5 that was saved without its decoder does not say what it was.
        self.model = (model.get_encoder() if hasattr(model, "decoder") else model).float()
        sample = self.tokenizer("a", return_special_tokens_mask=True)
        special = sample["special_tokens_mask"]
        self.opening = sample["input_ids"][: special.index(0)]
        self.closing = sample["input_ids"][len(special) - special[::-1].index(0) :]
        # RoBERTa's positions start at 2, and not every tokenizer knows its model's limit.
        positions = getattr(config, "max_position_embeddings", stage.window + 2) - 2
        self.window = min(stage.window, positions, self.tokenizer.model_max_length)
        self.unknown = self.tokenizer.unk_token_id or 0
        self.marks = set(self.tokenizer.all_special_ids) - {self.unknown}
        self.gives_offsets = self.tokenizer.is_fast
        if not legacy:
            self._match_whole_model(shortened=config.num_hidden_layers < depth)

    def _match_whole_model(self, shortened: bool) -> None:
        """Undo what comes of tokenizing words one by one, and of leaving out the upper layers."""
        # Not every tokenizer heeds `add_prefix_space`.
        alone, spaced, pair = self.tokenize(["a", " a", "a a"])["input_ids"]
        if pair != alone + alone and pair == alone + spaced:
            self.prefix = " "
        # A norm that follows the last layer would now follow a lower one.
        for norm in self._final_norms() if shortened else ():
            norm.register_forward_hook(lambda module, inputs, output: inputs[0])

    def _final_norms(self) -> list[nn.Module]:
        """Each architecture has its own name for them, so see what runs after the layers."""
        names = {module: name for name, module in self.model.named_modules()}
        ran: list[nn.Module] = []
        hooks = [m.register_forward_hook(lambda module, *_: ran.append(module)) for m in names]
        with torch.no_grad():
            self([("a",)])
        for hook in hooks:
            hook.remove()
        after = takewhile(lambda module: not _NUMBERED.search(names[module]), reversed(ran))
        return [module for module in after if "Norm" in type(module).__name__]

    def tokenize(self, words: Sequence[str], return_offsets_mapping: bool = False) -> Any:
        spaced = [self.prefix + word for word in words]
        return self.tokenizer(
            spaced, add_special_tokens=False, return_offsets_mapping=return_offsets_mapping
        )

    def read(self, windows: Sequence[Window], length: int) -> list[Reading]:
        like, pad = next(self.parameters()), self.tokenizer.pad_token_id or 0
        pieces = indices([w.pieces + [pad] * (length - len(w.pieces)) for w in windows], like)
        sizes = indices([len(window.pieces) for window in windows], like)
        mask = torch.arange(length, device=like.device) < sizes[:, None]
        attending = self.stage.attention_layers
        output = self.model(
            pieces,
            attention_mask=mask,
            output_hidden_states=True,
            output_attentions=bool(attending),
        )
        mean = torch.stack([output.hidden_states[n].float() for n in self.stage.layers]).mean(0)
        readings = []
        for row, window in enumerate(windows):
            size = len(window.pieces)
            heads = [output.attentions[n - 1][row, :, :size, :size] for n in sorted({*attending})]
            readings.append(Reading(mean[row, window.wanted], torch.cat(heads) if heads else None))
        return readings

    def forward(self, sentences: Sequence[Forms]) -> Tensor:
        """(words, size) for all the sentences, read as one batch."""
        splits = [self.split(forms) for forms in sentences]
        windows = [window for split in splits for window in split.windows]
        parts = iter(self.read(windows, max(len(window.pieces) for window in windows)))
        return torch.cat(
            [
                pool(split, [*islice(parts, len(split.windows))], self.stage.pooling)
                for split in splits
            ]
        )


def _load(kind: Any, stage: Encoder, **options: Any) -> Any:
    """The hub is asked only for what the local cache lacks, since with no network that stalls."""
    # A model that is handed on names its encoder, which must not bring code of its own.
    options |= {"revision": stage.revision, "trust_remote_code": False}
    # From a cache with none of a tokenizer's files, the library would make an empty tokenizer.
    if kind.__name__ != "AutoTokenizer" or _has_vocabulary(stage):
        with suppress(OSError, ValueError):
            return kind.from_pretrained(stage.source, local_files_only=True, **options)
    return kind.from_pretrained(stage.source, **options)


def _has_vocabulary(stage: Encoder) -> bool:
    folder = fetch(stage, "config.json").parent
    return any(any(folder.glob(name)) for name in ("tokenizer.json", "vocab.*", "*.model"))
