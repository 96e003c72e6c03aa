"""Tables as a self-contained HTML page, and the templates of the whole report."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ud_reports import published
from ud_reports.render import latex
from ud_reports.render.plain import FILL
from ud_reports.tables import Table, show

LOADER = PackageLoader("ud_reports")
TEMPLATES = Environment(
    loader=LOADER,
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(zip=zip, show=show, FILL=FILL, GROUP_MEANINGS=published.GROUP_MEANINGS)
TEMPLATES.globals["verbatim"] = lambda name: Markup(LOADER.get_source(TEMPLATES, name)[0])
TEMPLATES.filters["spans"] = lambda items: [(item, len(list(run))) for item, run in groupby(items)]
# The filter `tojson` still escapes whatever could end a script.
TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}


def page(tables: Sequence[Table], figures: Iterable[Markup] = (), title: str = "") -> str:
    """Tables and drawings under each other."""
    title = title or (tables[0].title if len(tables) == 1 else "Parsing results")
    columns = (column for table in tables for column in table.columns)
    systems = [column.name for column in columns if column.group in ("measured", "imported")]
    return TEMPLATES.get_template("tables.html").render(
        title=title, tables=tables, figures=figures, known=known(systems, {}, {})
    )


def known(
    systems: Iterable[str], groups: Mapping[str, str], languages: Mapping[str, str]
) -> dict[str, object]:
    """What the filters and exports need: the systems, and each treebank's group and language."""
    treebanks = [
        [code, group, languages.get(iso := code.partition("_")[0], iso)]
        for code, group in {**published.groups(), **groups}.items()
    ]
    return {
        "systems": list(dict.fromkeys(systems)),
        "treebanks": treebanks,
        "groups": list(published.GROUP_MEANINGS.items()),
        "latex": {
            "escapes": latex.ESCAPES,
            "fit": latex.FIT,
            "columnWidth": latex.COLUMN_WIDTH,
            "pageWidth": latex.PAGE_WIDTH,
            "pageHeight": latex.PAGE_HEIGHT,
        },
    }
