"""Running a transformer over words: pieces, windows, and the averages that give word vectors."""

import re
from collections.abc import Sequence
from itertools import islice, takewhile
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from harness.contract import HarnessError
from ud_systems.encoder import Encoder
from ud_systems.neural.network import indices

#: No more of a word is read. Some tokenizers take time cubic in its length.
MAX_CHARACTERS, MAX_PIECES = 100, 32

Forms = tuple[str, ...]

# In the name of a module that is part of a layer, such as "encoder.layer.3.output".
_NUMBERED = re.compile(r"\.\d+\b")


class Window(NamedTuple):
    """Pieces to read together, special ones included, and those whose vectors are wanted."""

    pieces: list[int]
    wanted: slice


class Split(NamedTuple):
    """A sentence as the encoder reads it, with the number of pieces in each word."""

    windows: list[Window]
    sizes: list[int]


class Transformer(nn.Module):
    """An encoder up to the highest layer that is wanted, with the vectors of the whole model.

    `legacy` is for stored models that learnt from it without `_match_whole_model`.
    """

    def __init__(self, stage: Encoder, legacy: bool = False) -> None:
        import transformers  # It takes seconds, and a parser fed from the cache never needs it.

        super().__init__()
        self.layers = stage.layers
        # It would list every weight of the layers that we leave out.
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        # A model that is handed on names its encoder, which must not bring code of its own.
        source, hub = stage.source, dict[str, Any](revision=stage.revision, trust_remote_code=False)
        try:
            config = transformers.AutoConfig.from_pretrained(source, **hub)
            if max(stage.layers) > config.num_hidden_layers:
                raise HarnessError(
                    f"{stage.model} has no layer {max(stage.layers)}. "
                    f"Set the encoder's layers to some of 0 to {config.num_hidden_layers}."
                )
            depth, config.num_hidden_layers = config.num_hidden_layers, max(1, *stage.layers)
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                source, **hub, add_prefix_space=True, split_special_tokens=True
            )
            # Loading may draw unused weights, in the midst of a parser's seeded epoch.
            with torch.random.fork_rng(devices=[]):
                model = transformers.AutoModel.from_pretrained(source, **hub, config=config)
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
        self.window: int = min(stage.window, positions, self.tokenizer.model_max_length)
        self.unknown: int = self.tokenizer.unk_token_id or 0
        # A word such as "</s>" is text, not the encoder's own mark.
        self.marks = set(self.tokenizer.all_special_ids) - {self.unknown}
        self.prefix = ""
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

    def tokenize(self, words: Sequence[str], **options: bool) -> Any:
        """Each word's pieces, as it would have them in running text."""
        spaced = [self.prefix + word for word in words]
        return self.tokenizer(spaced, add_special_tokens=False, **options)

    def split(self, forms: Forms) -> Split:
        encoded = self.tokenize([form[:MAX_CHARACTERS] for form in forms])["input_ids"]
        words = [
            [piece for piece in some[:MAX_PIECES] if piece not in self.marks] or [self.unknown]
            for some in encoded
        ]
        pieces = [piece for word in words for piece in word]
        return Split(self.windows(pieces, margin_share=1 / 4), list(map(len, words)))

    def windows(self, pieces: list[int], margin_share: float) -> list[Window]:
        room = self.window - len(self.opening) - len(self.closing)
        # Several windows overlap, so that each wanted piece has context on both sides.
        margin = 0 if len(pieces) <= room else int(room * margin_share)
        windows = []
        for start in range(0, len(pieces), room - 2 * margin):
            first, end = max(0, start - margin), min(len(pieces), start + room - 2 * margin)
            read = self.opening + pieces[first : end + margin] + self.closing
            shift = len(self.opening) - first
            windows.append(Window(read, slice(start + shift, end + shift)))
        return windows

    def read(self, windows: Sequence[Window], length: int) -> list[Tensor]:
        """The wanted pieces' vectors in each window, from one batch that is padded to `length`."""
        like, pad = next(self.parameters()), self.tokenizer.pad_token_id or 0
        pieces = indices([w.pieces + [pad] * (length - len(w.pieces)) for w in windows], like)
        sizes = indices([len(window.pieces) for window in windows], like)
        mask = torch.arange(length, device=like.device) < sizes[:, None]
        states = self.model(pieces, attention_mask=mask, output_hidden_states=True).hidden_states
        mean = torch.stack([states[layer].float() for layer in self.layers]).mean(0)
        return [row[window.wanted] for row, window in zip(mean, windows, strict=True)]

    def forward(self, sentences: Sequence[Forms]) -> Tensor:
        """(words, size) for all the sentences, read as one batch."""
        splits = [self.split(forms) for forms in sentences]
        windows = [window for split in splits for window in split.windows]
        parts = iter(self.read(windows, max(len(window.pieces) for window in windows)))
        return torch.cat([pool(split, list(islice(parts, len(split.windows)))) for split in splits])


def pool(split: Split, parts: list[Tensor]) -> Tensor:
    """Each word's mean over its pieces, from the `parts` that its sentence's windows gave."""
    pieces = torch.cat(parts)
    sizes = indices(split.sizes, pieces)
    starts, total = sizes.cumsum(0) - sizes, pieces.new_zeros(len(sizes), pieces.shape[1])
    # `segment_reduce` is missing on some devices, and `index_add` adds in any order on a GPU.
    for rank in range(max(split.sizes)):
        piece = pieces.index_select(0, starts + (sizes - 1).clamp(max=rank))
        total = total + piece * (rank < sizes)[:, None]
    return total / sizes[:, None]
