"""A report for a terminal."""

import io
import sys
from collections.abc import Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from lens_exporter.reports.formats import sparkline
from lens_exporter.reports.report import Chart, Column, Facts, Rank, Report, Row, Table, Unit
from lens_exporter.reports.tones import tone_of
from lens_exporter.reports.wording import Wording, plain

_STYLES = {"bad": "red", "warn": "yellow", "good": "green", "busy": "cyan"}
_PIPE_WIDTH, _PROSE_WIDTH, _GAP = 1_000, 24, 2
_BODY_LINES, _BODY_CHARS = 4, 500


def as_table(report: Report) -> str:
    """Coloured and fitted to the window on a terminal. In a pipe, a row is one whole line."""
    output, is_terminal, wording = io.StringIO(), sys.stdout.isatty(), Wording(report.now, report.zone)
    console = Console(file=output, force_terminal=is_terminal, width=None if is_terminal else _PIPE_WIDTH)
    console.print(Text(plain(report.title), "bold"), Text(plain(report.whole_summary)), sep="\n")
    for note in report.notes:
        console.print(Text(plain(note), "yellow"))
    for table in report.shown:
        console.print()
        console.print(Text(plain(table.title), "bold"))
        for part in _parts(table, wording.of(table), console.width):
            console.print(part)
    console.print()
    console.print(Text(wording.as_of(), "dim"))
    return "".join(f"{line.rstrip()}\n" for line in output.getvalue().splitlines())


def _parts(table: Table, wording: Wording, width: int) -> Iterator[RenderableType]:
    heads, bodies = table.heads, table.bodies

    def cell(row: Row, column: Column) -> Text:
        value = row[column.position]
        style = _STYLES.get(tone_of(value), "") if column.unit is Unit.STATE else ""
        text = wording.cell(value, column.unit)
        return Text(_shortened(text) if column.rank is Rank.BODY else text.replace("\n", " "), style)

    if table.note:
        yield Text(plain(table.note), "dim")
    if not table.rows:
        yield Text(table.if_empty)
    elif isinstance(table, Chart):
        yield from map(Text, sparkline(table, wording))
    elif isinstance(table, Facts):
        grid = Grid.grid(padding=(0, _GAP))
        for each in heads + bodies:
            grid.add_row(Text(each.title, "dim"), cell(table.rows[0], each))
        yield grid
    elif bodies:
        for row in table.rows:
            yield Text("  ").join(cell(row, each) for each in heads if row[each.position] not in (None, ""))
            for each in (each for each in bodies if row[each.position]):
                yield Padding.indent(Text.assemble((f"{each.title}: ", "dim"), cell(row, each)), 4)
    else:
        yield _grid({each: [cell(row, each) for row in table.rows] for each in heads}, width)
    if (paging := table.paging) and paging.pages > 1:
        onward = f" For more, add --page {paging.page + 1}." if paging.page < paging.pages else ""
        yield Text(f"Rows {paging}.{onward}", "dim")


def _shortened(text: str) -> str:
    """The first few lines. The other formats show more."""
    start = "\n".join(text[:_BODY_CHARS].splitlines()[:_BODY_LINES])
    return start if start == text else f"{start}…"


def _grid(columns: dict[Column, list[Text]], width: int) -> Grid:
    """Drops minor columns, from the right, until the rest fit."""

    def least_width(column: Column) -> int:
        widest = max(cell_len(cell.plain) for cell in columns[column])
        return _GAP + max(len(column.title), min(widest, _PROSE_WIDTH) if column.unit is Unit.TEXT else widest)

    for minor in [each for each in reversed(columns) if each.rank is not Rank.MAIN]:
        if sum(map(least_width, columns)) > width + _GAP:
            del columns[minor]
    fits = sum(map(least_width, columns)) <= width + _GAP
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim")
    for each in columns:
        is_rigid = each.unit is not Unit.TEXT and fits
        grid.add_column(each.title, justify="right" if each.is_number else "left", no_wrap=is_rigid, overflow="fold")
    for cells in zip(*columns.values(), strict=True):
        grid.add_row(*cells)
    return grid
