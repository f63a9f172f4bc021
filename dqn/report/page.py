"""Writes a report: one page that stands alone, and each figure's PNG, PDF and CSV beside it."""

import base64
import csv
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np

from dqn.report.figure import STYLE, Figure, Table
from dqn.storage.atomic import replacing

PAGE_FILE = "report.html"


def write(
    folder: Path, title: str, lead: str, tables: dict[str, Table], figures: Iterable[Figure]
) -> Path:
    """The first table stands above the figures, and the others below them."""
    sections = []
    with matplotlib.rc_context(STYLE):
        for figure in list(figures):  # all drawn first, so that a failure leaves no half report
            for suffix in "png", "pdf":
                with replacing(folder / f"{figure.name}.{suffix}") as draft:
                    figure.drawing.savefig(draft)
            if figure.table:
                write_csv(folder / f"{figure.name}.csv", figure.table)
            picture = base64.b64encode((folder / f"{figure.name}.png").read_bytes()).decode()
            sections.append((figure, picture))
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", table)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    templates.filters["readable"] = _readable
    page = templates.get_template("page.html").render(
        title=title, lead=lead, tables=list(tables.items()), sections=sections
    )
    with replacing(folder / PAGE_FILE) as draft:
        draft.write_text(page, encoding="utf-8")
    return folder / PAGE_FILE


def write_csv(path: Path, table: Table) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_cell, row) for row in (table.header, *table.rows))


def _cell(value: Any) -> Any:
    if isinstance(value, str):  # a spreadsheet would take some text for a formula
        return f"'{value}" if value.lstrip().startswith(tuple("=+-@")) else value
    return "" if value is None or math.isnan(value) else value


def _readable(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or math.isnan(value):
        return "\N{EN DASH}"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
