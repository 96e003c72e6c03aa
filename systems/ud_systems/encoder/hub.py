"""Encoders on the Hugging Face hub, each known by its commit. The local cache is asked first."""

import re
from pathlib import Path

from harness.contract import HarnessError
from ud_systems.encoder import XLM_R, Encoder
from ud_systems.encoder.cache import digest
from ud_treebanks.files import atomic_write, lock


def fetch(stage: Encoder, name: str) -> Path:
    """One of the encoder's files."""
    if stage.is_local:
        return Path(stage.source, name)
    import huggingface_hub as hub

    try:
        cached = hub.try_to_load_from_cache(stage.model, name, revision=stage.revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hub.hf_hub_download(stage.model, name, revision=stage.revision))
    except Exception as error:  # Those of its HTTP library have no narrower class in common.
        raise HarnessError(f"Cannot load the encoder {stage.model}: {error}") from error


def commit_to_train(stage: Encoder, cache: Path | None) -> str:
    """The commit that `revision` names, or named when this work directory first used it."""
    if commit := _known_commit(stage):
        return commit
    if cache is None:
        return _current_commit(stage)
    note = cache / "encoder" / f"commit-{digest([stage.model, stage.revision])}"
    with lock(note):
        if not note.exists():
            with atomic_write(note) as temporary:
                temporary.write_text(_current_commit(stage), encoding="ascii")
    return note.read_text(encoding="ascii")


def unrecorded_commit(stage: Encoder) -> str:
    """For a model of a release that recorded none. It is refused if the cache leaves a choice."""
    if commit := _known_commit(stage):
        return commit
    snapshots = fetch(stage, "config.json").parents[1]
    weights = {
        frozenset(path.resolve() for path in files): snapshot.name
        for snapshot in sorted(snapshots.iterdir())
        if (files := [*snapshot.glob("*.safetensors")] or [*snapshot.glob("*.bin")])
    }
    if len(weights) > 1:
        raise HarnessError(
            f"This model does not record which commit of {stage.model} it learnt with, and "
            f"{snapshots} has {' and '.join(weights.values())}. Remove the other ones from that "
            "cache (`hf cache rm COMMIT`), or train with --set naming a commit as the `revision`."
        )
    return next(iter(weights.values()), _current_commit(stage))


def _known_commit(stage: Encoder) -> str | None:
    if re.fullmatch("[0-9a-f]{40}", stage.revision):
        return stage.revision
    return XLM_R.get(stage.model) if stage.revision == "main" else None


def _current_commit(stage: Encoder) -> str:
    return fetch(stage, "config.json").parent.name
