"""Train and run spaCy through its own command line, with CoNLL-U in and out.

    wrapper.py train TRAIN DEV MODEL [overrides of spaCy's config]
    wrapper.py predict MODEL INPUT OUTPUT

spaCy cannot write CoNLL-U, so its library is used to pack and unpack the files of `spacy apply`.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory


def spacy(*arguments):
    if status := subprocess.call([sys.executable, "-m", "spacy", *arguments]):
        sys.exit(f"spacy {arguments[0]} failed with exit status {status}")


def read(path):
    """The sentences of a CoNLL-U file, as lists of rows. A row is a list of columns."""
    blocks = Path(path).read_text(encoding="utf-8").strip("\n").split("\n\n")
    return [[line.split("\t") for line in block.split("\n")] for block in blocks]


def words(sentence):
    return [row for row in sentence if row[0].isdigit()]


def train(scratch, train_file, dev_file, model, *overrides):
    components = "morphologizer,trainable_lemmatizer,parser"
    # Where a treebank has no XPOS, spaCy's tagger would learn UPOS in its place.
    if any(row[4] != "_" for sentence in read(train_file) for row in words(sentence)):
        components = "tagger," + components
    config, data = scratch / "config.cfg", scratch / "data"
    data.mkdir()
    shutil.copy(train_file, data / "train.conllu")
    shutil.copy(dev_file, data / "dev.conllu")
    spacy("convert", data, scratch, "--converter", "conllu")
    spacy("init", "config", config, "--lang", "xx", "--pipeline", components, "-o", "efficiency")
    spacy(
        *("train", config, "--output", scratch),
        *("--paths.train", scratch / "train.spacy", "--paths.dev", scratch / "dev.spacy"),
        # Learn from the treebank's words, since spaCy's own tokenizer is never used.
        *("--corpora.train.gold_preproc", "true", "--corpora.dev.gold_preproc", "true"),
        *overrides,
    )
    shutil.copytree(scratch / "model-best", model, dirs_exist_ok=True)


def predict(scratch, model, input_file, output_file):
    from spacy.tokens import Doc, DocBin
    from spacy.vocab import Vocab

    sentences, vocab, given = read(input_file), Vocab(), DocBin()
    for sentence in sentences:
        forms = [row[1] for row in words(sentence)]
        # The parser would split a sentence further, giving it several roots, unless forbidden.
        given.add(Doc(vocab, forms, sent_starts=[True] + [False] * (len(forms) - 1)))
    given.to_disk(scratch / "in.spacy")
    spacy("apply", model, scratch / "in.spacy", scratch / "out.spacy", "--batch-size", "64")
    parsed = DocBin().from_disk(scratch / "out.spacy").get_docs(vocab)
    for sentence, doc in zip(sentences, parsed, strict=True):
        for row, token in zip(words(sentence), doc, strict=True):
            tags = token.lemma_, token.pos_, token.tag_, str(token.morph)
            row[2:6] = [tag or "_" for tag in tags]
            is_root = token.head.i == token.i
            row[6:8] = ("0", "root") if is_root else (str(token.head.i + 1), token.dep_)
    blocks = ("".join("\t".join(row) + "\n" for row in sentence) + "\n" for sentence in sentences)
    Path(output_file).write_text("".join(blocks), encoding="utf-8")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        {"train": train, "predict": predict}[sys.argv[1]](Path(folder), *sys.argv[2:])
