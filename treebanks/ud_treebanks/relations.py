"""The dependency relations of Universal Dependencies."""

#: The 37 relations of UD v2, sorted.
UNIVERSAL = (
    "acl", "advcl", "advmod", "amod", "appos", "aux", "case", "cc", "ccomp", "clf", "compound",
    "conj", "cop", "csubj", "dep", "det", "discourse", "dislocated", "expl", "fixed", "flat",
    "goeswith", "iobj", "list", "mark", "nmod", "nsubj", "nummod", "obj", "obl", "orphan",
    "parataxis", "punct", "reparandum", "root", "vocative", "xcomp",
)  # fmt: skip


def universal(deprel: str) -> str:
    """The relation without its subtype: "nmod" for "nmod:poss"."""
    return deprel.partition(":")[0]
