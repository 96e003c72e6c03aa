"""Content hashes that identify the versions of a system or of a custom treebank."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from harness.errors import HarnessError
from harness.files import digest
from harness.recipes.overrides import print_value
from harness.recipes.reading import load_recipe
from harness.recipes.system import System
from harness.workdir.model_specs import model_specs
from harness.workdir.results import Result
from harness.workdir.training_data import TrainingData
from ud_treebanks import discovery
from ud_treebanks.catalogue import Treebank
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library
from ud_treebanks.files import blob_id
from ud_treebanks.treebank import SPLITS

TRAINING_SPLITS = ("train", "dev")


def splits_read(split: str) -> Sequence[str]:
    """The splits that a run on `split` depends on. A run on dev never opens the test file."""
    return TRAINING_SPLITS if split == "dev" else SPLITS


def treebank_id(library: Library, treebank: Treebank, splits: Iterable[str] = SPLITS) -> str:
    """The content of a custom treebank. A release's is known by its code alone."""
    if not treebank.path:
        return ""
    return digest([[file.sha1 for file in library.files(treebank, split)] for split in splits])


def parent_id(library: Library, treebanks: Iterable[Treebank]) -> str:
    """The training and dev files of the custom ones among the treebanks to train on."""
    ids = [treebank_id(library, treebank, TRAINING_SPLITS) for treebank in treebanks]
    return digest(ids) if len(ids) > 1 and any(ids) else "".join(ids)


def system_id(system: System, used: list[str], release: str) -> str:
    """The resolved recipe and code of the `used` stages, and the user's data that they borrow."""
    stages = {
        name: [spec.output_key, spec.stage.reads, spec.stage.writes]
        for name, spec in model_specs(system, used, {}, 1).items()
    }
    policy = system.multi_source
    borrowing = policy and policy.model_dump() | {
        "stages": sorted({*policy.stages} & {*used}),
        "pool": sorted(map(_source_id, policy.patterns(release))),
    }
    if borrowing and system.if_borrowing.keys() & {*used}:
        data = dict.fromkeys(system.if_borrowing, TrainingData("", {"borrowed": []}))
        specs = model_specs(system, used, data, 1).values()
        borrowing["models"] = [spec.output_key for spec in specs]
    return digest([list(stages.items()), borrowing, system.recipe.shadows_installed])


def is_made_by(given: str, run: Result) -> bool:
    """Whether a recipe or an installed system, as it now is, is the version that made a result."""
    if not run.system_id:
        return False
    with suppress(HarnessError):
        system = System(
            load_recipe(given), {k: print_value(v) for k, v in run.settings.items()}, run.quick
        )
        return run.system_id == system_id(system, system.used(run.input, run.scoring), run.release)
    return False


def run_key(output_keys: list[str], running: list[str], test: str | None, input: str | None) -> str:
    """`Result.key`, from the models' output keys and the blob ids of the test and input files."""
    return digest([output_keys, running, test, input])


def _source_id(pattern: str) -> str:
    """The content of a pool's folder, and any other pattern as it is."""
    with suppress(DataError, OSError):
        train = discovery.in_folder(Path(pattern).expanduser()).get("train", [])
        return digest([blob_id(path) for path in train])
    return pattern
