"""The edges of the DEPS column, as the IWPT 2020 and 2021 shared tasks scored them."""

import re
from collections.abc import Sequence

from ud_treebanks.relations import universal

#: Empty nodes can be joined so that their paths grow exponentially. No real sentence comes near.
MAX_PATHS = 10_000

_EDGE = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,9}))?:(.*)")

#: A word's ID or 0 for the root, then the number after an empty node's dot, or None.
_Node = tuple[int, int | None]


class EdgeError(Exception):
    """What is wrong with the DEPS of a sentence's row."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


def collapsed_edges(ids: Sequence[str], deps: Sequence[str]) -> list[tuple[int, int, str]]:
    """A sentence's distinct edges as (word, head, label), from the ID and DEPS of its rows.

    A path through empty nodes becomes one edge, whose label is theirs joined by ">".
    """
    rows: dict[_Node, int] = {}
    for row, text in enumerate(ids):
        if "-" not in text:
            word, _, decimal = text.partition(".")
            if rows.setdefault((int(word), int(decimal) if decimal else None), row) != row:
                raise EdgeError(row, f"the empty node {text} occurs twice")
    incoming = {node: _read_deps(deps[row], row, rows) for node, row in rows.items()}

    edges, paths = set(), 0
    for node in (node for node in rows if node[1] is None):
        # A path grows upwards from its word, and passes through no empty node twice.
        pending = [(head, label, {head}) for head, label in incoming[node]]
        while pending:
            head, label, passed = pending.pop()
            if head[1] is None:
                edges.add((node[0], head[0], label))
                continue
            paths += len(incoming[head])
            if paths > MAX_PATHS:
                raise EdgeError(
                    rows[head], f"DEPS has over {MAX_PATHS:,} paths through empty nodes"
                )
            pending += [
                (above, f"{step}>{label}", passed | {above})
                for above, step in incoming[head]
                if above not in passed
            ]
    return sorted(edges)


def _read_deps(deps: str, row: int, nodes: dict[_Node, int]) -> set[tuple[_Node, str]]:
    edges: set[tuple[_Node, str]] = set()
    for edge in [] if deps in ("_", "") else deps.split("|"):
        match = _EDGE.fullmatch(edge)
        if not match:
            raise EdgeError(row, f"DEPS has {edge!r}, and not HEAD:RELATION")
        head = int(match[1]), int(match[2]) if match[2] else None
        if head not in nodes and match[2]:
            raise EdgeError(row, f"DEPS has {edge!r}, but the sentence has no such empty node")
        if head not in nodes and head[0]:
            length = sum(decimal is None for _, decimal in nodes)
            raise EdgeError(row, f"DEPS has {edge!r}, in a {length}-word sentence")
        if (head, match[3]) in edges:
            raise EdgeError(row, f"DEPS has {edge!r} twice, which CoNLL-U forbids")
        edges.add((head, match[3]))
    return edges


def without_subtypes(label: str) -> str:
    """What EULAS compares of a label, which may be a path such as "conj:and>obl:for"."""
    return ">".join(map(universal, label.split(">")))
