"""The options of the commands that slice a score."""

import click

by = click.option(
    "--by",
    metavar="ATTRIBUTE",
    help="Slice by deprel, upos, feature, nonprojective, punctuation, unseen, arc_length, "
    "sentence_length, depth, document, meta:KEY or misc:KEY.",
)
train = click.option(
    "--train",
    multiple=True,
    type=click.Path(exists=True),
    help="For --by unseen: a file of training data. Repeatable. A stored run knows its own.",
)
