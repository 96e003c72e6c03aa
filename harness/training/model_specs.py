"""Moved to `harness.workdir.model_specs`."""

from harness.workdir.model_specs import ModelSpec, model_specs, unset_later

__all__ = ["ModelSpec", "model_specs", "unset_later"]
