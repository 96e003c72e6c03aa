"""Times the training of Stanza's parser. It runs in the peers' environment."""

import json
import sys
import time

from stanza.models import parser
from stanza.models.depparse.data import DataLoader
from stanza.models.depparse.trainer import GraphTrainer
from stanza.utils.conll import CoNLL

# Its defaults, but for the pretrained embeddings, which would only add work.
settings = parser.parse_args(["--shorthand", "hu_szeged", "--no_pretrain"])
batches = DataLoader(CoNLL.conll2doc(sys.argv[1]), settings["batch_size"], settings, None)
trainer = GraphTrainer(args=settings, vocab=batches.vocab, device="cpu")
trainer.update(batches[0])  # The first step sets up the optimiser.
start = time.perf_counter()
for batch in batches:
    trainer.update(batch)
seconds = time.perf_counter() - start
weights = sum(parameter.numel() for parameter in trainer.model.parameters())
print(json.dumps({"seconds": seconds, "words": batches.doc.num_words, "weights": weights}))
