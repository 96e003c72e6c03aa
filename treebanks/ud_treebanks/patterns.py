"""What a --treebank value means, for the catalogue and for stored results alike."""

from fnmatch import fnmatchcase

#: The 31 treebanks of UD 2.2 that `--treebank panel` names. Our averages are over these, and
#: `biaffine` borrows from them, so the list must never change.
PANEL = (
    "af_afribooms", "br_keb", "bxr_bdt", "cu_proiel", "en_ewt", "en_gum", "en_lines", "en_pud",
    "fo_oft", "fr_sequoia", "fr_spoken", "ga_idt", "got_proiel", "hsb_ufal", "hu_szeged", "kk_ktb",
    "kmr_mg", "ko_gsd", "ko_kaist", "la_perseus", "no_nynorsklia", "pcm_nsc", "pt_bosque",
    "ru_taiga", "sl_sst", "sme_giella", "sv_lines", "th_pud", "tr_imst", "ug_udt", "vi_vtb",
)  # fmt: skip


def names(pattern: str, release: str, code: str, group: str) -> bool:
    """Whether a code, a glob, a group, "panel" or "all" names this treebank."""
    pattern = pattern.strip().lower()
    in_panel = pattern == "panel" and release == "2.2" and code in PANEL
    return in_panel or pattern in ("all", group.lower()) or fnmatchcase(code.lower(), pattern)
