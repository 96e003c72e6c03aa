"""What a run cost. Each figure is None where it does not apply, or was not recorded."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from harness.workdir.records import Annotating, ModelRecord

#: It caches its vectors, and results without `Annotating` do not say if it found them there.
_ENCODER = "systems.encoder:Encoder"


@dataclass(frozen=True)
class Cost:
    #: As `Result.stages`: under cross-validation, "parser/2" is the second fold's parser.
    stages: Mapping[str, ModelRecord]
    annotating: Annotating | None
    device: str | None
    #: The words of the gold file.
    words: int

    @property
    def training_seconds(self) -> float | None:
        seconds = (
            _seconds(model.device, model.cpu_seconds, model.wall_seconds) for model in self._trained
        )
        return sum(seconds) or None

    @property
    def training_processors(self) -> list[str]:
        """The processors that its models were trained on. An unknown one is ""."""
        return sorted({name for model in self._trained for name in model.processors or [""]})

    @property
    def trained_from_cache(self) -> bool:
        return any(model.from_cache for model in self._trained)

    @property
    def words_per_second(self) -> float | None:
        timed = self.annotating
        if not timed or timed.from_cache:
            return None
        return self._speed(_seconds(self.device, timed.cpu_seconds, timed.wall_seconds))

    def speed_with_loading(self, cpu_seconds: float) -> float | None:
        """Words a second, for an older result whose only time includes loading the models."""
        has_encoder = any(model.stage == _ENCODER for model in self.stages.values())
        if self.annotating or has_encoder or self.device != "cpu":
            return None
        return self._speed(cpu_seconds)

    @property
    def peak_memory(self) -> int | None:
        peaks = [model.peak_memory for model in self._trained]
        if self.annotating:
            peaks.append(self.annotating.peak_memory)
        return max(filter(None, peaks), default=None)

    @property
    def model_bytes(self) -> int | None:
        return _total(model.disk for model in self._one_pipeline)

    @property
    def parameters(self) -> int | None:
        return _total(model.parameters for model in self._one_pipeline)

    @property
    def _trained(self) -> list[ModelRecord]:
        return list({model.key: model for model in self.stages.values() if model.treebank}.values())

    @property
    def _one_pipeline(self) -> list[ModelRecord]:
        """The trained models that parse a sentence: of several folds, the first one's."""
        return [
            model
            for label, model in self.stages.items()
            if model.treebank and label.partition("/")[2] in ("", "1")
        ]

    def _speed(self, seconds: float) -> float | None:
        return self.words / seconds if self.words and seconds else None


def _seconds(device: str | None, cpu: float, wall: float) -> float:
    """Other programs hardly change CPU time, but it does not show a GPU's work."""
    return cpu if device == "cpu" else wall


def _total(parts: Iterable[int | None]) -> int | None:
    """The sum, or None if a part is unknown, as it would then pass for a smaller system's."""
    counts = list(parts)
    return None if None in counts else sum(filter(None, counts)) or None
