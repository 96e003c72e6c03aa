"""The encoder's service to the parsers: standardised vectors, frozen or for fine-tuning."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property, lru_cache
from itertools import accumulate, chain, groupby
from pathlib import Path

import torch
from conllu import TokenList
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from harness.contract import Context
from ud_systems.encoder import XLM_R, Encoder
from ud_systems.encoder.cache import VectorCache, digest
from ud_systems.encoder.int8 import fast_products
from ud_systems.encoder.splitting import Forms, PieceEncoder, Reading, Window, nearby, pool
from ud_systems.encoder.transformer import Transformer
from ud_systems.encoder.xlmr import Xlmr
from ud_systems.neural.network import Batch
from ud_systems.neural.vectors import WordVectors
from ud_treebanks.files import lock
from ud_treebanks.sentences import words

STATISTICS_FILE = "statistics.safetensors"
#: An empty file. A stored model without it is of the `Transformer`'s legacy vectors.
WHOLE_MODEL = "matches-whole-model"
#: Pieces in a batch: about the fewest at which a CPU multiplies at full speed.
BATCH_PIECES = 384
#: Sentences whose vectors are in memory at once while the stage trains.
CHUNK_SENTENCES = 1000


def forms_of(batch: Batch) -> list[Forms]:
    return [tuple(word["form"] for word in sentence) for sentence in batch]


class FrozenEncoder:
    """Gives each sentence's vectors in half precision, from the cache if they are there."""

    def __init__(self, stage: Encoder, context: Context, legacy: bool = False) -> None:
        self.stage, self.context, self.legacy = stage, context, legacy
        self.device_type = torch.device(context.device).type
        self.precision = stage.precision(context.device)
        model = stage.fingerprint() or [stage.model, stage.revision]
        key = [stage.version, model, stage.layers, stage.window, self.device_type, self.precision]
        key += [] if legacy else [WHOLE_MODEL]
        if stage.attention_layers or stage.pooling != "mean":
            key += [stage.attention_layers, stage.pooling]
        self.cache = VectorCache(context.cache / "encoder" / digest(key) if context.cache else None)

    @cached_property
    def transformer(self) -> PieceEncoder:
        if self.precision == "int8" or (self.stage.model in XLM_R and self.device_type == "cpu"):
            return Xlmr(self.stage, int8=self.precision == "int8")
        return Transformer(self.stage, self.legacy).to(self.context.device).eval()

    @contextmanager
    def inference(self) -> Iterator[None]:
        """It keeps its own precision, whatever that of the parser which calls it."""
        autocast = torch.autocast(self.device_type, torch.bfloat16, self.precision == "bfloat16")
        products = fast_products() if self.precision == "int8" else nullcontext()
        with torch.no_grad(), autocast, products:
            yield

    def __call__(self, sentences: Sequence[Forms]) -> list[Tensor]:
        return [reading.vectors for reading in self.readings(sentences)]

    def readings(self, sentences: Sequence[Forms]) -> list[Reading]:
        """Attention is kept as its square root, in a byte."""
        found = {forms: v for forms in sentences if (v := self.cache.get(forms)) is not None}
        if missing := [forms for forms in dict.fromkeys(sentences) if forms not in found]:
            with self.inference():
                found.update(self._compute(missing))
        return [found[forms] for forms in sentences]

    def _compute(self, sentences: list[Forms]) -> Iterable[tuple[Forms, Reading]]:
        splits = [self.transformer.split(forms) for forms in sentences]
        places = [(i, j) for i, split in enumerate(splits) for j in range(len(split.windows))]
        parts: dict[int, dict[int, Reading]] = defaultdict(dict)
        for number, part in self._read([splits[i].windows[j] for i, j in places]):
            i, j = places[number]
            parts[i][j] = part
            if len(parts[i]) == len(splits[i].windows):
                in_order = [part for _, part in sorted(parts.pop(i).items())]
                reading = Reading(pool(splits[i], in_order, self.stage.pooling).half().cpu())
                if self.stage.attention_layers:
                    roots = self.transformer.word_attention(splits[i], in_order).clamp(0, 1).sqrt()
                    reading = reading._replace(attention=(roots * 255).round().byte().cpu())
                self.cache.put(sentences[i], reading)
                yield sentences[i], reading

    def _read(self, windows: list[Window]) -> Iterator[tuple[int, Reading]]:
        """Each window's number and vectors, which do not depend on what is read with it.

        A vector is then the same whichever job computed it, and whatever was cached at the time.
        Sums of integers are exact. Other rounding depends on a batch's shape, so a window's own
        length alone decides that shape.
        """
        if self.precision == "int8":
            ends = accumulate(len(window.pieces) for window in windows)
            pairs = zip(ends, windows, strict=True)
            groups = groupby(pairs, lambda pair: pair[0] // BATCH_PIECES)
            read = (self.transformer.read([w for _, w in group], 0) for _, group in groups)
            yield from enumerate(chain.from_iterable(read))
            return
        by_length: dict[int, list[int]] = defaultdict(list)
        for number, window in enumerate(windows):
            by_length[min(_padded(len(window.pieces)), self.transformer.window)].append(number)
        for length, waiting in by_length.items():
            rows = max(1, BATCH_PIECES // length)
            for start in range(0, len(waiting), rows):
                numbers = waiting[start : start + rows]
                batch = [windows[number] for number in numbers]
                filler = batch[:1] * (rows - len(batch))
                yield from zip(numbers, self.transformer.read(batch + filler, length), strict=False)

    def fit(self, train: list[TokenList], dev: list[TokenList], folder: Path) -> None:
        """Cache the vectors of both sets, and store the training set's mean and deviation."""
        sentences = forms_of([words(sentence) for sentence in train + dev])
        vectors, attention = Moments(), Moments()
        # Another seed or system with this data waits, and then finds the work done.
        with lock(self.cache.folder / digest(sentences)) if self.cache.folder else nullcontext():
            for start in range(0, len(sentences), CHUNK_SENTENCES):
                chunk = self.readings(sentences[start : start + CHUNK_SENTENCES])
                if trained := chunk[: max(0, len(train) - start)]:
                    vectors.add(torch.cat([reading.vectors for reading in trained]))
                for reading in trained:
                    if reading.attention is not None:
                        attention.add(reading.attention)
                self.context.progress((start + len(chunk)) / len(sentences))
        stored = vectors.statistics()
        if attention.count:
            stored |= {f"attention_{name}": value for name, value in attention.statistics().items()}
        save_file(stored, folder / STATISTICS_FILE)
        (folder / WHOLE_MODEL).touch()


class Moments:
    """The mean and deviation of each column, over all the rows that are added."""

    def __init__(self) -> None:
        self.count = 0
        self.sums: Tensor | float = 0.0

    def add(self, rows: Tensor) -> None:
        rows = rows.double()
        self.count += len(rows)
        self.sums += torch.stack([rows.sum(0), rows.square_().sum(0)])

    def statistics(self) -> dict[str, Tensor]:
        mean, square = torch.as_tensor(self.sums) / self.count
        deviation = (square - mean.square()).clamp(min=1e-6).sqrt()
        return {"mean": mean.float(), "deviation": deviation.float()}


def _padded(length: int) -> int:
    """The next of few lengths: 4, 8, ... 32, 40, ... 64, 80, ..."""
    step = max(4, 1 << length.bit_length() >> 3)
    return -(-length // step) * step


class EncoderVectors(WordVectors):
    def __init__(self, stage: Encoder, context: Context, folder: Path) -> None:
        self.frozen = FrozenEncoder(stage, context, legacy=not (folder / WHOLE_MODEL).exists())
        # Each member of an ensemble asks for the same batch, and `parse` has no cache on disk.
        self.readings = lru_cache(maxsize=0 if context.cache else 1)(self.frozen.readings)
        stored = load_file(folder / STATISTICS_FILE, device=context.device)
        self.mean, self.deviation = stored["mean"].clone(), stored["deviation"].clone()
        #: The number of heads whose attention is served.
        self.heads = len(stored.get("attention_mean", ()))
        if self.heads:
            # A head that hardly varied in training must not be blown up.
            self.attention_scale = 1 / stored["attention_deviation"].clamp(min=1)
            self.attention_shift = -stored["attention_mean"] * self.attention_scale

    @property
    def size(self) -> int:
        return len(self.mean)

    @property
    def piece_size(self) -> int:
        return self.size if self.frozen.stage.pooling == "mean" else self.size // 2

    @property
    def commit(self) -> str:
        return "" if self.frozen.stage.is_local else self.frozen.stage.revision

    def standardise(self, vectors: Tensor) -> Tensor:
        """A few of an encoder's dimensions are many times larger than the rest."""
        return (vectors.to(self.mean) - self.mean) / self.deviation

    def vectors(self, batch: Batch, keep: bool) -> Tensor:
        """Test sentences are kept too: other seeds, inputs and source treebanks will ask again."""
        readings = self.readings(tuple(forms_of(batch)))
        # Widened first, since autocast to bfloat16 refuses to join half-precision tensors.
        return self.standardise(torch.cat([reading.vectors.float() for reading in readings]))

    def with_attention(self, batch: Batch, places: list[list[int]]) -> tuple[Tensor, Tensor]:
        """The vectors of each sentence's words at its `places`, and attention (pairs, heads).

        A place may be repeated, but none skipped.
        """
        vectors, attention = [], []
        for (rows, pairs), own in zip(self.readings(tuple(forms_of(batch))), places, strict=True):
            assert pairs is not None
            if len(own) > len(rows):
                near = nearby(len(rows), rows.device)
                numbers = (near.flatten().cumsum(0).view(near.shape) - 1)[own][:, own]
                rows, pairs = rows[own], pairs[numbers[nearby(len(own), rows.device)]]
            vectors.append(rows.float())
            attention.append(pairs)
        joined = torch.cat(attention).to(self.mean)
        standardised = torch.addcmul(self.attention_shift, joined, self.attention_scale, out=joined)
        return self.standardise(torch.cat(vectors)), standardised


class TunedEncoder(nn.Module):
    """A copy of the encoder to be part of a parser's network, and trained and stored with it."""

    def __init__(self, source: EncoderVectors) -> None:
        super().__init__()
        self.source = source
        self.transformer = Transformer(source.frozen.stage, source.frozen.legacy)

    def forward(self, batch: Batch) -> Tensor:
        return self.source.standardise(self.transformer(forms_of(batch)))
