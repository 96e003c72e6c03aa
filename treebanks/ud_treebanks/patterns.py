"""What a --treebank value means, for the catalogue and for stored results alike."""

from fnmatch import fnmatchcase

from ud_treebanks.releases import facts


def names(pattern: str, release: str, code: str, group: str) -> bool:
    """Whether a code, a glob, a group, "panel" or "all" names this treebank."""
    pattern = pattern.strip().lower()
    in_panel = pattern == "panel" and code in facts(release).panel
    in_group = bool(group) and pattern == group.lower()
    return in_panel or in_group or pattern == "all" or fnmatchcase(code.lower(), pattern)
