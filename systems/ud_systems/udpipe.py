"""UDPipe 1 (Straka and Straková 2017), the shared task's baseline, as three stages."""

from pathlib import Path
from typing import ClassVar

from conllu import Token, TokenList
from pydantic import PositiveInt
from ufal import udpipe

from harness.contract import Context, FitStage, HarnessError, Model
from ud_systems.trees import root_relation, warn_of_crossing_arcs
from ud_treebanks import conllu
from ud_treebanks.sentences import blank, words

MODEL_FILE = "model.udpipe"
#: The treebank's name for the root relation. Without this file it is "root".
ROOT_FILE = "root.txt"

TAGS = ("upos", "xpos", "feats", "deprel")
#: UDPipe refuses a space in `TAGS`, so it sees this private-use character instead.
SPACE = "\U0010fffd"
#: The tagger's dictionary stores the length of a form, a lemma and a word's tags in one byte.
MAX_BYTES = 254


class UDPipeModel(Model):
    def __init__(self, path: Path, stage: "UDPipeStage") -> None:
        self.stage = stage
        self.model = udpipe.Model.load(str(path))
        if self.model is None:
            raise HarnessError(f"{path} is not a UDPipe model")
        root = path.with_name(ROOT_FILE)
        self.root = root.read_text(encoding="utf-8") if root.exists() else "root"

    def tokenize(self, text: str) -> list[TokenList]:
        return self._process(text, "tokenizer=normalized_spaces")

    def predict(self, sentences: list[TokenList]) -> list[TokenList]:
        annotated = self._process(_dumps(sentences), "conllu")
        for sentence, source in zip(sentences, annotated, strict=True):
            for word, values in zip(words(sentence), words(source), strict=True):
                word.update({column: self._value(values, column) for column in self.stage.writes})
        return sentences

    def _value(self, word: Token, column: str) -> object:
        if column == "deprel" and word["head"] == 0 and word[column] == "root":
            return self.root
        return word[column].replace(SPACE, " ").strip(" ") if column in TAGS else word[column]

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

    def training_options(self) -> str:
        raise NotImplementedError

    def gpu_memory(self) -> float:
        return 0

    def fit(
        self, train: list[TokenList], dev: list[TokenList], folder: Path, context: Context
    ) -> None:
        options = ";".join(filter(None, [self.training_options(), self.options]))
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

    def training_options(self) -> str:
        return f"epochs={self.epochs}"


class Tagger(UDPipeStage):
    """MorphoDiTa: a suffix guesser and an averaged perceptron."""

    part = "tagger"
    writes = ("lemma", "upos", "xpos", "feats")

    iterations: PositiveInt = 20

    def training_options(self) -> str:
        return f"iterations={self.iterations}"

    def fit(
        self, train: list[TokenList], dev: list[TokenList], folder: Path, context: Context
    ) -> None:
        kept = [sentence for sentence in train if not any(map(_too_long, words(sentence)))]
        if len(kept) < len(train):
            sentence, word = next((s, w) for s in train for w in words(s) if _too_long(w))
            context.warn(
                f"UDPipe's tagger leaves out {len(train) - len(kept):,} of the {len(train):,} "
                f"training sentences, for a form, lemma or tags of over {MAX_BYTES} bytes. The "
                f"first is {word['form'][:20]!r}, on line {conllu.line_of(sentence, word)}."
            )
        super().fit(kept, dev, folder, context)


class Parser(UDPipeStage):
    """Parsito: a transition-based parser with one hidden layer."""

    part = "parser"
    reads = ("form", "upos", "feats")

    iterations: PositiveInt = 10

    def training_options(self) -> str:
        return f"iterations={self.iterations}"

    def fit(
        self, train: list[TokenList], dev: list[TokenList], folder: Path, context: Context
    ) -> None:
        if not any(f"transition_system={name}" in self.options for name in ("swap", "link2")):
            warn_of_crossing_arcs(train, context)
        (folder / ROOT_FILE).write_text(root_relation(train, context), encoding="utf-8")
        super().fit(train, dev, folder, context)


def _too_long(word: Token) -> bool:
    tags = "".join(f"~{word[column]}" for column in ("upos", "xpos", "feats"))
    texts = word["form"], word["lemma"], tags.replace(" ", SPACE)
    return any(len(text.encode()) > MAX_BYTES for text in texts)


def _dumps(sentences: list[TokenList]) -> str:
    """CoNLL-U that UDPipe's strict reader and its trainers accept."""
    copies = [blank(sentence, ("lemma", "head", *TAGS)) for sentence in sentences]
    for word in (word for sentence in copies for word in words(sentence)):
        word["form"], word["lemma"] = word["form"] or "_", word["lemma"] or "_"
        if word["head"] == 0:
            word["deprel"] = "root"
        elif word["head"] and word["deprel"] in ("root", "_", ""):
            # Any other word needs a relation, and not that one. The space comes off again.
            word["deprel"] = f"{word['deprel'] or '_'} "
        for column in TAGS:
            word[column] = word[column].replace(" ", SPACE) or "_"
    return conllu.dumps(copies)


def _convert(sentences: list[TokenList]) -> udpipe.Sentences:
    reader, error = udpipe.InputFormat.newConlluInputFormat(), udpipe.ProcessingError()
    reader.setText(_dumps(sentences))
    converted = udpipe.Sentences()
    while reader.nextSentence(sentence := udpipe.Sentence(), error):
        converted.append(sentence)
    _check(error)
    return converted


def _check(error: udpipe.ProcessingError) -> None:
    if error.occurred():
        raise HarnessError(f"UDPipe: {error.message}")
