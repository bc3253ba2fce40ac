"""A report as JSON, CSV or Markdown. Recorded text stays text in each."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from lens_exporter.reports.report import Chart, Column, Facts, Report, Row, Table, Unit
from lens_exporter.reports.wording import Wording, plain

_FORMULA = re.compile(r"\s*[=+@\uff1d\uff0b\uff0d\uff20-]")
# An underscore within a word is safe, and ids are full of them. The last three would become links.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|@|:(?=//)|(?<=www)\.", re.IGNORECASE)
_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 72


def as_json(report: Report) -> str:
    wording = Wording(report.now, report.zone)
    whole: dict[str, Any] = {"report": report.name, "as_of": wording.iso(report.now)}
    if selection := report.selection:
        whole["selection"] = {
            "from": wording.iso(selection.start) if selection.start else None,
            "to": wording.iso(min(selection.end, report.now)),
            "profiles": selection.profiles,
            "source": selection.source,
        }
    whole |= {"summary": report.whole_summary, "notes": report.notes}
    for table in report.sections:
        rows = [{each.key: _data_value(row, each, wording) for each in table.columns} for row in table.rows]
        whole[table.key] = rows[0] if isinstance(table, Facts) else rows
        if table.paging:
            whole["paging"] = table.paging._asdict()
    return json.dumps(whole, indent=2) + "\n"


def as_csv(report: Report) -> str:
    return "".join(csv_parts(report))


def csv_parts(report: Report) -> Iterator[str]:
    """The header, and then the text of each batch of rows."""
    assert report.csv_section
    table, wording = report.section(report.csv_section), Wording(report.now, report.zone)
    columns = table.columns
    yield _csv_text([[each.key for each in columns]])
    for rows in chain([table.rows], table.later_rows):
        yield _csv_text([_csv_cell(_data_value(row, each, wording)) for each in columns] for row in rows)


def as_markdown(report: Report) -> str:
    wording = Wording(report.now, report.zone, is_relative=False)
    blocks = [f"# {_text(report.title)}", _text(report.whole_summary), *(f"> {_text(note)}" for note in report.notes)]
    for table in report.shown:
        blocks += [f"## {_text(table.title)}", _text(table.note), "\n".join(_markdown_lines(table, wording))]
        if table.paging and table.paging.pages > 1:
            blocks.append(f"Rows {table.paging}.")
    return "\n\n".join(filter(None, [*blocks, wording.as_of()])) + "\n"


def sparkline(chart: Chart, wording: Wording) -> tuple[str, str]:
    """The bars, and their scale."""
    label, height = chart.columns[:2]
    peaks = [row[height.position] for row in chart.highest_rows(_MOST_BARS)]
    bars = "".join(_BARS[round(peak / chart.peak * (len(_BARS) - 1))] if peak else "·" for peak in peaks)
    first, last = (wording.cell(row[label.position], label.unit) for row in (chart.rows[0], chart.rows[-1]))
    return bars, f"{label.title} {first} to {last}. {height.title}: at most {wording.cell(chart.peak, height.unit)}."


def _data_value(row: Row, column: Column, wording: Wording) -> object:
    value = row[column.position]
    if value is None or isinstance(value, str | int):
        return wording.iso(value) if isinstance(value, int) and column.unit in (Unit.TIME, Unit.CLOCK) else value
    if column.unit in (Unit.TIME, Unit.CLOCK):
        return wording.iso(value)
    return round(value) if column.unit in (Unit.COUNT, Unit.TOKENS) else round(value, 9)


def _csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{plain(value)}" if _FORMULA.match(value) else plain(value)
    return str(value).lower() if isinstance(value, bool) else value


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(plain(text).split()))


def _markdown_lines(table: Table, wording: Wording) -> Iterator[str]:
    heads, bodies = table.heads, table.bodies

    def cell(row: Row, column: Column) -> str:
        value = row[column.position]
        return (_text if isinstance(value, str) else str)(wording.cell(value, column.unit))

    if not table.rows:
        yield _text(table.if_empty)
    elif isinstance(table, Chart):
        yield "\n\n".join(map(_text, sparkline(table, wording)))
    elif isinstance(table, Facts):
        yield from (f"- {each.title}: {cell(table.rows[0], each)}" for each in heads + bodies)
    elif bodies:
        for row in table.rows:
            yield "- " + " · ".join(cell(row, each) for each in heads if row[each.position] not in (None, ""))
            yield from (f"  - {each.title}: {cell(row, each)}" for each in bodies if row[each.position])
    else:
        lines = [[each.title for each in heads], ["--:" if each.is_number else "---" for each in heads]]
        lines += [[cell(row, each) for each in heads] for row in table.rows]
        yield from (f"| {' | '.join(line)} |" for line in lines)


class Format(NamedTuple):
    render: Callable[[Report], str]
    media_type: str
    suffix: str


FORMATS = {
    "json": Format(as_json, "application/json", "json"),
    "csv": Format(as_csv, "text/csv", "csv"),
    "markdown": Format(as_markdown, "text/markdown", "md"),
}
