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

from dqn.system.atomic import rename, replacing
from dqn.tools.report.figure import STYLE, AtLeast, Figure, Table

PAGE_FILE = "report.html"


def write(
    folder: Path, title: str, lead: str, tables: dict[str, Table], figures: Iterable[Figure]
) -> Path:
    """The last table stands below the figures, and the others above them."""
    with replacing(folder / PAGE_FILE) as draft, matplotlib.rc_context(STYLE):
        scratch, sections = draft.parent, []  # so that an interruption leaves no half report
        for figure in figures:
            for suffix in "png", "pdf":
                figure.drawing.savefig(scratch / f"{figure.name}.{suffix}")
            if figure.table:
                write_csv(scratch / f"{figure.name}.csv", figure.table)
            picture = base64.b64encode((scratch / f"{figure.name}.png").read_bytes()).decode()
            sections.append((figure, picture))
        for name, table in tables.items():
            write_csv(scratch / f"{name}.csv", table)
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
        )
        templates.filters["readable"] = _readable
        page = templates.get_template("page.html").render(
            title=title, lead=lead, tables=list(tables.items()), sections=sections
        )
        for file in [*scratch.iterdir()]:
            rename(file, folder / file.name)
        draft.write_text(page, encoding="utf-8")
    return folder / PAGE_FILE


def write_csv(path: Path, table: Table) -> None:
    """A column that holds lower bounds gets a second one, which says where they are."""
    header, rows = [*table.header], [[*row] for row in table.rows]
    for column, name in enumerate(table.header):
        if any(isinstance(row[column], AtLeast) for row in rows):
            header.append(f"{name} is")
            for row in rows:
                row.append("at least" if isinstance(row[column], AtLeast) else "")
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_cell, row) for row in (header, *rows))


def _cell(value: Any) -> Any:
    if isinstance(value, str):  # a spreadsheet would take some text for a formula
        return f"'{value}" if value.lstrip().startswith(tuple("=+-@")) else value
    return "" if value is None or math.isnan(value) else value


def _readable(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or math.isnan(value):
        return "\N{EN DASH}"
    if isinstance(value, AtLeast):
        return f"at least {_readable(float(value))}"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
