"""UDPipe 1 (Straka and Straková 2017), the shared task's baseline, as three stages."""

from pathlib import Path
from typing import ClassVar

from conllu import TokenList
from pydantic import PositiveInt
from ufal import udpipe

from harness.contract import Context, FitStage, HarnessError, Model
from ud_treebanks import conllu
from ud_treebanks.sentences import words

MODEL_FILE = "model.udpipe"


class UDPipeModel(Model):
    def __init__(self, path: Path, stage: "UDPipeStage") -> None:
        self.stage = stage
        self.model = udpipe.Model.load(str(path))
        if self.model is None:
            raise HarnessError(f"{path} is not a UDPipe model")

    def tokenize(self, text: str) -> list[TokenList]:
        return self._process(text, "tokenizer=normalized_spaces")

    def predict(self, sentences: list[TokenList]) -> list[TokenList]:
        annotated = self._process(conllu.dumps(sentences), "conllu")
        for sentence, source in zip(sentences, annotated, strict=True):
            for word, values in zip(words(sentence), words(source), strict=True):
                word.update({column: values[column] for column in self.stage.writes})
        return sentences

    def _process(self, text: str, reader: str) -> list[TokenList]:
        steps = ("" if self.stage.part == part else "none" for part in ("tagger", "parser"))
        error = udpipe.ProcessingError()
        output = udpipe.Pipeline(self.model, reader, *steps, "conllu").process(text, error)
        _check(error)
        return conllu.loads(output, "UDPipe's output")


class UDPipeStage(FitStage):
    part: ClassVar[str]
    uses_seed = False
    loads_read_only = True

    #: Further training options in UDPipe's own syntax, such as "dimension=64;batch_size=100".
    options: str = ""

    def own_options(self) -> str:
        raise NotImplementedError

    def fit(
        self, train: list[TokenList], dev: list[TokenList], folder: Path, context: Context
    ) -> None:
        options = ";".join(filter(None, [self.own_options(), self.options]))
        parts = (options if self.part == p else "none" for p in ("tokenizer", "tagger", "parser"))
        error = udpipe.ProcessingError()
        model = udpipe.Trainer.train(
            "morphodita_parsito", _convert(train), _convert(dev), *parts, error
        )
        _check(error)
        (folder / MODEL_FILE).write_bytes(model)

    def load(self, folder: Path, context: Context) -> Model:
        return UDPipeModel(folder / MODEL_FILE, self)


class Tokenizer(UDPipeStage):
    """Sentences, tokens and multiword tokens, by a bidirectional GRU over characters."""

    part = "tokenizer"
    reads = ("text",)
    writes = ("form",)

    epochs: PositiveInt = 100

    def own_options(self) -> str:
        return f"epochs={self.epochs}"


class Tagger(UDPipeStage):
    """MorphoDiTa: a suffix guesser and an averaged perceptron."""

    part = "tagger"
    writes = ("lemma", "upos", "xpos", "feats")

    iterations: PositiveInt = 20

    def own_options(self) -> str:
        return f"iterations={self.iterations}"


class Parser(UDPipeStage):
    """Parsito: a transition-based parser with one hidden layer."""

    part = "parser"
    reads = ("form", "upos", "feats")

    iterations: PositiveInt = 10

    def own_options(self) -> str:
        return f"iterations={self.iterations}"


def _convert(sentences: list[TokenList]) -> udpipe.Sentences:
    reader, error = udpipe.InputFormat.newConlluInputFormat(), udpipe.ProcessingError()
    reader.setText(conllu.dumps(sentences))
    converted = udpipe.Sentences()
    while reader.nextSentence(sentence := udpipe.Sentence(), error):
        converted.append(sentence)
    _check(error)
    return converted


def _check(error: udpipe.ProcessingError) -> None:
    if error.occurred():
        raise HarnessError(f"UDPipe: {error.message}")
