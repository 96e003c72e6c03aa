"""Damage valid files at random: reading and scoring may refuse them, but never crash or misscore.

HARNESS_FUZZ_SECONDS runs it for that much CPU time, and HARNESS_FUZZ_SEED picks other cases.
"""

import os
import random
import time

import harness
from harness.errors import HarnessError
from tests.harness.evaluation.parses import random_pair
from tests.harness.evaluation.test_oracle import oracle
from ud_treebanks.errors import DataError

CELLS = [
    "",
    "_",
    "0",
    "1",
    "2",
    "-1",
    "01",
    "1-2",
    "2-2",
    "2-1",
    "1-99",
    "0.1",
    "1.1",
    "1e1",
    "9" * 30,
]
CELLS += [
    "#",
    " ",
    "\u00a0",
    "\u2028",
    "\ufeff",
    "\u0663",
    "\u00b2",
    "root",
    ":",
    "=",
    "|",
    "İ",
    "%s{}",
]
BYTES = [
    b"\t",
    b"\n",
    b"\n\n",
    b"\r",
    b"\r\n",
    b"\0",
    b"\xe9",
    b"\xed\xa0\x80",
    b"# sent_id\n",
    b" ",
]


def mutate(data, rng):
    lines = data.split(b"\n")
    line, at = rng.randrange(len(lines)), rng.randint(0, len(data))
    match rng.randrange(8):
        case 0:
            return data[:at] + rng.choice(BYTES) + data[at:]
        case 1:
            return data[:at] + data[at + rng.choice([1, 5, len(data)]) :]
        case 2:
            del lines[line]
        case 3:
            lines.insert(rng.randrange(len(lines)), lines[line])
        case 4:
            lines.insert(rng.randrange(len(lines)), lines.pop(line))
        case _:
            cells = lines[line].split(b"\t")
            cells[rng.choice([0, 1, 6, rng.randrange(10)]) % len(cells)] = rng.choice(
                CELLS
            ).encode()
            lines[line] = b"\t".join(cells)
    return b"\n".join(lines)


def test_only_our_own_errors_come_out(tmp_path, caplog):
    caplog.set_level("ERROR")
    seconds = float(os.environ.get("HARNESS_FUZZ_SECONDS", 0))
    rng = random.Random(int(os.environ.get("HARNESS_FUZZ_SEED", 0)))
    paths = tmp_path / "gold.conllu", tmp_path / "system.conllu"
    start, scored, refused = time.process_time(), 0, 0
    while scored + refused < 500 or time.process_time() - start < seconds:
        sides = [text.encode() for text in random_pair(rng)]
        sides[1] = rng.choice(sides)
        for side in rng.choices([0, 1], k=rng.randint(1, 2)):
            sides[side] = mutate(sides[side], rng)
        if rng.random() < 0.3:  # The same damage on both sides gets past the check of the text.
            sides[0] = sides[1]
        for path, data in zip(paths, sides, strict=True):
            path.write_bytes(data)
        scoring = rng.choice(["conll18", "conll18", "attachment"])
        try:
            scores = harness.score(*paths, scoring=scoring)
        except (HarnessError, DataError) as error:
            assert str(error).startswith(str(tmp_path)), sides
            refused += 1
            continue
        scored += 1
        assert all(c.correct <= min(c.gold, c.system) for c in scores.values()), sides
        if scoring == "conll18" and (expected := oracle_if_it_copes(sides)):
            assert dict(scores) == expected, sides
    print(f"{scored} scored, {refused} refused")
    assert min(scored, refused) > 50


def oracle_if_it_copes(sides):
    try:
        return oracle(*(data.decode() for data in sides))
    except Exception:
        return None
