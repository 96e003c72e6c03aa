"""The data of the Compare view: every two systems, on each treebank and on average."""

from itertools import permutations, product
from typing import Any

from ud_reports.page.scores import BOLD
from ud_reports.page.systems import PUBLISHED, Codes, ScoreGap, Systems, where
from ud_reports.significance import Contrast, limits, seed_commands
from ud_reports.tables import legend, show, with_best


def pairs(systems: Systems, method: str) -> list[dict[str, Any]]:
    """Each pair that shares a treebank, as plain data. `method` states the test."""
    treebanks = systems.treebanks | systems.published
    has_seeds = {label: len(own) > len(treebanks[label]) for label, own in systems.records.items()}
    # The page swaps A and B itself, unless that changes the draws that stand for seeds.
    ours = [
        (a, b) for a, b in permutations(has_seeds, 2) if a < b or (has_seeds[a] and has_seeds[b])
    ]
    return [
        _pair(systems, a, b, shared, method)
        for a, b in [*ours, *product(has_seeds, systems.published)]
        if (shared := treebanks[a] & treebanks[b])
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
    metrics = {
        metric: {
            "verdict": _verdict(systems, metric, a, b, overall),
            "blocks": [
                [_row(systems, name, metric, a, b, codes) for name, codes in block.items()]
                for block in (averages, singles)
            ],
        }
        for metric in systems.metrics
        if b in systems.records or b in systems.published_scores(metric, shared, True)
    }
    gaps = [systems.gap(systems.metrics[0], a, b, codes) for codes in singles.values()]
    notes = [*legend([score for gap in gaps for score in (gap.a, gap.b)]), BOLD]
    notes += systems.rank_note()
    commands = []
    if any(gap.tested for gap in gaps):
        contrast = Contrast(systems.runs_on(a, shared), systems.runs_on(b, shared), "")
        notes += [method, *limits([contrast], advise=False)]
        commands = seed_commands([contrast])
        if not all(gap.tested for gap in gaps):
            notes.append("A row with no p lacks a stored prediction.")
    if left_out := (systems.treebanks[a] | systems.treebanks.get(b, Codes())) - shared:
        notes.append(f"Left out, as not both have them: {', '.join(sorted(left_out))}.")
    caveats, signature = _caveats_and_signature(systems, a, b, shared)
    return {
        "a": a,
        "b": b,
        "metrics": metrics,
        "notes": [*notes, *dict.fromkeys([*systems.mismatches(shared), *caveats])],
        "commands": commands,
        "signature": signature,
    }


def _caveats_and_signature(systems: Systems, a: str, b: str, codes: Codes) -> tuple[list[str], str]:
    # Pandas is slow, so what holds for one system is worked out once for all its pairs.
    notes_a, signature = systems.notes_and_signature((a,), codes)
    if systems.rivals and b in systems.published:
        lead = f"{b.removesuffix(PUBLISHED)} on "
        notes_b = [note for note in systems.rivals.notes(codes) if note.startswith(lead)]
        return [*notes_a, systems.rivals.credit, *notes_b], signature
    notes_b, signature_b = systems.notes_and_signature((b,), codes)
    if signature != signature_b:
        _, signature = systems.notes_and_signature((a, b), codes)
    return notes_a + notes_b, signature


def _verdict(systems: Systems, metric: str, a: str, b: str, codes: Codes) -> str:
    gap = systems.gap(metric, a, b, codes)
    first, second = (a, b) if gap.size >= 0 else (b, a)
    lead = gap if gap.size >= 0 else ScoreGap(gap.b, gap.a, None, None)
    return f"{first} is {lead.in_words(metric)} {second}, {where(codes)}. {gap.significance()}"


def _row(systems: Systems, name: str, metric: str, a: str, b: str, codes: Codes) -> dict[str, Any]:
    gap = systems.gap(metric, a, b, codes)
    low, high = (f"{end:.2f}" for end in gap.tested.difference) if gap.tested else ("", "")
    scores = with_best(
        {"a": systems.ranked(metric, a, codes), "b": systems.ranked(metric, b, codes)}
    )
    cells = {side: show(score)._asdict() for side, score in scores.items()}
    figures = {"gap": f"{gap.size:.2f}", "low": low, "high": high, "p": gap.p}
    return {"name": name, **cells, **figures, "better": gap.better}
