"""Tasks: a release, treebanks in groups, an input, a scoring and metrics."""


def task_name(release: str) -> str:
    """The name of the task that `--release` stands for."""
    return {"2.2": "conll18", "demo": "demo"}.get(release, f"ud{release}")
