"""The parser that made the stored work directory. Its hash is in the keys, so never edit it."""

from harness.contract import EpochStage, Learner


class Chain(Learner):
    def __init__(self, epochs):
        self.epochs = epochs

    def train_epoch(self, train, epoch):
        self.epochs += str(epoch)
        return 1 / epoch

    def predict(self, sentences):
        for word in (word for sentence in sentences for word in sentence):
            word["head"], word["deprel"] = word["id"] - 1, "dep" if word["id"] > 1 else "root"
        return sentences

    def save(self, folder):
        (folder / "epochs.txt").write_text(self.epochs)


class Parser(EpochStage):
    def create(self, train, context):
        return Chain("")

    def load(self, folder, context):
        return Chain((folder / "epochs.txt").read_text())
