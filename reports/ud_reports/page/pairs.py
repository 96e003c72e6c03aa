"""The comparison of every two systems, on each treebank and on average."""

from itertools import permutations
from typing import Any

from ud_reports.page.systems import Codes, Gap, Systems, legend, where
from ud_reports.runs import on
from ud_reports.significance import Contrast, limits, seed_commands
from ud_reports.tables import show


def pairs(systems: Systems, method: str) -> list[dict[str, Any]]:
    """Each pair that shares a treebank, as plain data. `method` states the test."""
    seeds = {
        label: len(own) > len(systems.treebanks[label]) for label, own in systems.records.items()
    }
    return [
        _pair(systems, a, b, shared, method)
        for a, b in permutations(seeds, 2)
        # The page turns a pair round itself, unless that changes the draws that stand for seeds.
        if a < b or (seeds[a] and seeds[b])
        if (shared := systems.treebanks[a] & systems.treebanks[b])
    ]


def _pair(systems: Systems, a: str, b: str, shared: Codes, method: str) -> dict[str, Any]:
    overall = systems.averaged(shared)
    members = {group: shared & codes for group, codes in systems.groups.items()}
    averages = {
        f"{group} ({len(codes)})": codes
        for group, codes in sorted(members.items(), key=lambda item: item[0] != "all")
        if len(codes) > 1 and (group == "all" or codes != members.get("all"))
    }
    singles = {code: Codes([code]) for code in sorted(shared)}
    metrics, gaps = {}, {}
    for metric in systems.metrics:
        gaps = {
            name: systems.gap(metric, a, b, codes) for name, codes in (averages | singles).items()
        }
        metrics[metric] = {
            "verdict": _verdict(systems.gap(metric, a, b, overall), metric, a, b, overall),
            "blocks": [[_row(name, gaps[name]) for name in block] for block in (averages, singles)],
        }

    notes = legend([score for gap in gaps.values() for score in (gap.a, gap.b)])
    if any(gap.tested for gap in gaps.values()):
        sides = (on(systems.records[label], set(shared)) for label in (a, b))
        contrasts = [Contrast(next(sides), next(sides), systems.metrics[0])]
        notes += [method, *limits(contrasts), *seed_commands(contrasts)]
    if not all(gap.tested for gap in gaps.values()):
        notes.append("A row with no p lacks a stored prediction.")
    if left_out := (systems.treebanks[a] | systems.treebanks[b]) - shared:
        notes.append(f"Left out, as not both have them: {', '.join(sorted(left_out))}.")
    # Pandas is slow, so what holds for one system is worked out once for all its pairs.
    said_a, signed_a = systems.small_print((a,), shared)
    said_b, signed_b = systems.small_print((b,), shared)
    notes += dict.fromkeys([*systems.mismatches(shared), *said_a, *said_b])
    signed = signed_a if signed_a == signed_b else systems.small_print((a, b), shared)[1]
    return {"a": a, "b": b, "metrics": metrics, "notes": notes, "signature": signed}


def _verdict(gap: Gap, metric: str, a: str, b: str, codes: Codes) -> str:
    first, second = (a, b) if gap.size >= 0 else (b, a)
    stands = f"{abs(gap.size):.2f} {metric} ahead of" if gap.size else f"level on {metric} with"
    return f"{first} is {stands} {second}, {where(codes)}. {gap.significance()}"


def _row(name: str, gap: Gap) -> dict[str, object]:
    tested = gap.tested
    low, high = (f"{end:.2f}" for end in tested.difference) if tested else ("", "")
    a, b = ([cell.text, cell.spread, cell.marks] for cell in map(show, (gap.a, gap.b)))
    figures = {"gap": f"{gap.size:.2f}", "low": low, "high": high, "p": gap.p}
    return {"name": name, "a": a, "b": b, **figures, "better": gap.better}
