"""A page of likely annotation errors, each with its tree and the suggested one."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ud_reports.render.html import TEMPLATES, known


def page(
    title: str,
    notes: Sequence[str],
    findings: pd.DataFrame,
    trees: Sequence[Mapping[str, Sequence[Any]]],
) -> str:
    """`trees` has, for each row of `findings`, the form, upos, head and deprel of its sentence."""
    records = [
        {**record, "tree": tree}
        for record, tree in zip(findings.to_dict("records"), trees, strict=True)
    ]
    return TEMPLATES.get_template("audit.html").render(
        title=title, notes=notes, findings=records, known=known((), {}, {})
    )
