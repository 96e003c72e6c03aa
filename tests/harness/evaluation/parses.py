"""Parses to score: written in a short notation, or drawn at random."""

from itertools import pairwise

from ud_treebanks.conllu import dumps, loads

LETTERS = "abAß"  # Few, so that forms collide and the subsequence search has ties to break.
RELATIONS = ["nsubj", "obj", "nmod", "nmod:poss", "det", "case", "aux:pass", "punct", "dobj"]
FEATS = ["_", "Case=Nom", "Case=Nom|Number=Sing", "Number=Sing|Case=Nom", "Case=Nom|Typo=Yes"]


def conllu(notation):
    """CoNLL-U from words written FORM/HEAD/DEPREL, with " | " between sentences."""
    lines = []
    for sentence in notation.split(" | "):
        for number, word in enumerate(sentence.split(" "), 1):
            form, head, deprel = word.split("/")
            lines.append(f"{number}\t{form}\t_\t_\t_\t_\t{head}\t{deprel}\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"


def parse(notation):
    return loads(conllu(notation))


def random_pair(rng):
    """Gold and system CoNLL-U, which disagree on sentences, tokens, words and annotation."""
    text = "".join(rng.choices(LETTERS, k=rng.randint(1, 60)))
    shared = rng.random()
    cuts = {i for i in range(1, len(text)) if rng.random() < 0.5}
    moved = {i for i in range(1, len(text)) if rng.random() < 0.4 * (1 - shared)}
    style = {"multiword": rng.choice([0, 0.1, 0.5]), "variety": rng.choice([0.05, 0.3, 1])}
    return _annotate(text, cuts, rng, **style), _annotate(text, cuts ^ moved, rng, **style)


def _annotate(text, cuts, rng, multiword, variety):
    sentences = [[]]
    for start, end in pairwise([0, *sorted(cuts), len(text)]):
        if sentences[-1] and (start % 13 == 0) != (rng.random() < 0.1 * variety):
            sentences.append([])
        token = text[start:end]
        parts = []
        if rng.random() < multiword:
            pieces = [token, token[:1], token[-1:], *LETTERS]
            parts = [_spaced(part, rng) for part in rng.choices(pieces, k=rng.randint(2, 4))]
        sentences[-1].append((_spaced(token, rng), parts))
    return "".join(_sentence(tokens, rng, variety) for tokens in sentences)


def _spaced(form, rng):
    return form[0] + rng.choice(" \u00a0\u3000") + form[1:] if rng.random() < 0.1 else form


def _sentence(tokens, rng, variety):
    def pick(choices, usual):
        return rng.choice(choices) if rng.random() < variety else choices[usual % len(choices)]

    size = sum(len(parts) or 1 for _, parts in tokens)
    order = list(range(1, size + 1))
    if rng.random() < variety:
        rng.shuffle(order)
    heads = {word: pick(order[:i], i // 2) if i else 0 for i, word in enumerate(order)}
    lines, word = [], 0
    for form, parts in tokens:
        if parts:
            lines.append(f"{word + 1}-{word + len(parts)}\t{form}" + "\t_" * 8)
        for part in parts or [form]:
            word += 1
            tags = [pick(choices, 0) for choices in ("xy_", ["NOUN", "DET"], "NV", FEATS)]
            deprel = pick(RELATIONS, ord(part[0])) if heads[word] else "root"
            lines.append("\t".join([str(word), part, *tags, str(heads[word]), deprel, "_", "_"]))
        if rng.random() < 0.03:
            lines.append(f"{word}.1\tgap" + "\t_" * 8)
    return "\n".join(lines) + "\n\n"


def with_deps(text, rng, share=1):
    """The same CoNLL-U, with random DEPS on a share of its words and empty nodes.

    No two edges of a node have the same head, and the empty nodes form no cycle.
    """
    labels = ["nmod", "nmod:poss", "nmod:of", "conj:and", "obl:for", "root"]
    sentences = loads(text)
    for sentence in sentences:
        nodes = [token for token in sentence if isinstance(token["id"], int)]
        size, empty = len(nodes), []
        for token in [*(row for row in sentence if _is_empty(row)), *nodes]:
            if rng.random() < share:
                heads = [token["head"] or 0] * 4 + [rng.randint(0, size), *empty * 2]
                edges = {rng.choice(heads): rng.choice(labels) for _ in range(rng.randint(0, 3))}
                token["deps"] = "|".join(f"{head}:{label}" for head, label in edges.items()) or "_"
            if _is_empty(token):
                empty.append("".join(map(str, token["id"])))
    return dumps(sentences)


def collapsed(text):
    """The same CoNLL-U without empty nodes, each replaced in turn by the edges that enter it."""
    sentences = loads(text)
    for sentence in sentences:
        for node in [token for token in sentence if _is_empty(token)]:
            name = "".join(map(str, node["id"]))
            sentence[:] = [token for token in sentence if token is not node]
            for token in sentence:
                edges = {edge for edge in _edges(token) if edge[0] != name}
                for head, label in _edges(token):
                    if head == name:
                        edges |= {(above, f"{step}>{label}") for above, step in _edges(node)}
                token["deps"] = "|".join(map(":".join, sorted(edges))) or "_"
    return dumps(sentences)


def _is_empty(token):
    return isinstance(token["id"], tuple) and token["id"][1] == "."


def _edges(token):
    return [tuple(edge.split(":", 1)) for edge in token["deps"].split("|") if edge != "_"]
