"""Tables. One query lists the rows, each figure has a query of its own, and Grafana merges them by the rows' labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from string import ascii_uppercase

from grafana_foundation_sdk.builders.table import Panel
from grafana_foundation_sdk.models.dashboard import DataTransformerConfig
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from scripts.dashboards.panels import query
from scripts.dashboards.promql import By, series
from scripts.dashboards.style import DATA_SOURCE, NO_SCALE, Scale, Unit, Words, properties, thresholds, value_map

_COLOURED: dict[str, object] = {"custom.cellOptions": {"type": "color-text"}}
# Older and newer Grafanas have different names for this option.
_HIDDEN = {"custom.hidden": True, "custom.hideFrom.viz": True}


@dataclass(frozen=True)
class Page:
    """A page of the exporter. `path` has labels in braces. A row links to its instance with the highest `source`."""

    path: str
    source: str

    @property
    def link(self) -> dict[str, object]:
        path = re.sub(r"\{(\w+)\}", r"${__data.fields.\1:percentencode}", self.path)
        return {"title": "Open its page", "url": "${__data.fields.url:raw}" + path, "targetBlank": True}

    def address(self, by: By) -> str:
        pages = By("instance").top(series("lens_exporter_pages_info"))
        return by.plus("url")("group", f"{by.top(self.source)} * on (instance) group_left (url) {pages}")


@dataclass(frozen=True)
class Label:
    """A label of the rows or, with `source`, of another metric."""

    title: str
    name: str
    _: KW_ONLY
    source: str | None = None
    words: Words | None = None
    page: Page | None = None
    width: int | None = None

    @property
    def options(self) -> dict[str, object]:
        return {"unit": "string", "links": [self.page.link] if self.page else None}


@dataclass(frozen=True)
class Figure:
    """`bar` is the value that fills the cell's bar."""

    title: str
    expression: str
    unit: Unit
    _: KW_ONLY
    scale: Scale | None = None
    words: Words | None = None
    bar: float | None = None
    width: int | None = None

    @property
    def options(self) -> dict[str, object]:
        options: dict[str, object] = {"unit": self.unit.name, "decimals": self.unit.decimals}
        if self.scale:
            options |= _COLOURED | {"thresholds": thresholds(self.scale).build()}
        if self.bar:
            gauge = {"type": "gauge", "mode": "basic", "valueDisplayMode": "text"}
            options |= {"min": 0, "max": self.bar, "custom.cellOptions": gauge}
        return options


Column = Label | Figure


def table(title: str, description: str, by: By, rows: str, columns: Sequence[Column], *, empty: str) -> Panel:
    """`rows` gives one series a row, by the labels of `by`. The row with the highest value comes first."""
    queries = [rows, *(column.expression for column in columns if isinstance(column, Figure))]
    queries += _label_queries(by, [column for column in columns if isinstance(column, Label)])
    queries = list(dict.fromkeys(queries))
    values = {each: f"Value #{ascii_uppercase[n]}" if len(queries) > 1 else "Value" for n, each in enumerate(queries)}
    shown = {column.name if isinstance(column, Label) else values[column.expression]: column for column in columns}
    # A link can read a hidden field, but not one that a transformation took out.
    hidden = [name for name in _linked_labels(columns) if name not in shown]

    panel = (
        Panel()
        .title(title)
        .description(description)
        .datasource(DATA_SOURCE)
        .targets([query(each, n).instant().format(PromQueryFormat.TABLE) for n, each in enumerate(queries)])
        .transformations(_transformations(values[rows], [*shown, *hidden]))
        .no_value(empty)
        .thresholds(thresholds(NO_SCALE))
        .min_width(70)
    )
    for name, column in shown.items():
        options = {"displayName": column.title, "noValue": "-", "custom.width": column.width} | column.options
        if column.words:
            options |= _COLOURED | {"mappings": [value_map(column.words)], "custom.align": "left"}
        panel.override_by_name(name, properties(options))
    for name in hidden:
        panel.override_by_name(name, properties({"unit": "string"} | _HIDDEN))
    return panel


def _label_queries(by: By, labels: Sequence[Label]) -> Iterator[str]:
    for source in dict.fromkeys(label.source for label in labels if label.source):
        its = by.plus(", ".join(label.name for label in labels if label.source == source))
        yield its("group", by.top(source))
    yield from (label.page.address(by) for label in labels if label.page)


def _linked_labels(columns: Sequence[Column]) -> Iterator[str]:
    for column in columns:
        if isinstance(column, Label) and column.page:
            yield from ("url", *re.findall(r"\{(\w+)\}", column.page.path))


def _transformations(rank: str, fields: Sequence[str]) -> list[DataTransformerConfig]:
    is_listed = {"fieldName": rank, "config": {"id": "isNotNull", "options": {}}}
    steps = {
        "merge": {},
        "filterByValue": {"type": "include", "match": "all", "filters": [is_listed]},
        "sortBy": {"sort": [{"field": rank, "desc": True}]},
        "filterFieldsByName": {"include": {"names": fields}},
        "organize": {"indexByName": {name: n for n, name in enumerate(fields)}},
    }
    return [DataTransformerConfig(name, options=options) for name, options in steps.items()]


INSTANCE, PROFILE = Label("Instance", "instance", width=135), Label("Profile", "profile", width=95)
