"""Times spaCy from a CoNLL-U file to another. It runs in the peers' environment."""

import json
import sys
import time
from pathlib import Path

import spacy
from spacy.tokens import Doc

from examples.spacy.wrapper import read, words

model, given, output = sys.argv[1:]
nlp = spacy.load(model)
nlp("A first call sets things up .")
start = time.perf_counter()
sentences = [[row[1] for row in words(sentence)] for sentence in read(given)]
docs = (Doc(nlp.vocab, s, sent_starts=[True] + [False] * (len(s) - 1)) for s in sentences)
with Path(output).open("w", encoding="utf-8") as file:
    for doc in nlp.pipe(docs):
        for word in doc:
            arc = (0, "root") if word.head == word else (word.head.i + 1, word.dep_)
            tags = (tag or "_" for tag in (word.lemma_, word.pos_, word.tag_, str(word.morph)))
            print(word.i + 1, word.text, *tags, *arc, "_", "_", sep="\t", file=file)
        print(file=file)
print(json.dumps({"seconds": time.perf_counter() - start}))
