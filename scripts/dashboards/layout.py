"""A dashboard's frame: its variables, its links to the others, and its grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from grafana_foundation_sdk.builders import dashboard, stat, table, timeseries
from grafana_foundation_sdk.models import dashboard as model

from scripts.dashboards.style import DATA_SOURCE

_COLUMNS = 24
Panel = stat.Panel | table.Panel | timeseries.Panel


class Line:
    """Panels side by side. They are equally wide unless `widths` shares out the 24 columns."""

    def __init__(self, height: int, *panels: Panel, widths: Sequence[int] = ()) -> None:
        widths = widths or [_COLUMNS // len(panels)] * len(panels)
        self.panels = [panel.height(height).span(width) for panel, width in zip(panels, widths, strict=True)]


@dataclass(frozen=True)
class Dashboard:
    """A string among its `parts` is a heading."""

    name: str
    title: str
    description: str
    time_range: str
    parts: Sequence[Line | str]
    variables: Sequence[dashboard.CustomVariable] = ()

    @property
    def uid(self) -> str:
        return f"lens-{self.name}"

    def build(self, everyone: Sequence["Dashboard"]) -> model.Dashboard:
        board = (
            dashboard.Dashboard(f"Hermes / {self.title}")
            .uid(self.uid)
            .description(self.description)
            .tags(["hermes", "lens-exporter"])
            .time(f"now-{self.time_range}", "now")
            .refresh("1m")
            .tooltip(model.DashboardCursorSync.CROSSHAIR)
            .links([other.link() for other in everyone if other is not self])
            .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
            .with_variable(_filter("instance", "lens_exporter_build_info"))
            .with_variable(_filter("profile", 'lens_exporter_collector_up{instance=~"$instance"}'))
        )
        for variable in self.variables:
            board.with_variable(variable)
        ids = count(1)
        for part in self.parts:
            if isinstance(part, str):
                board.with_row(dashboard.Row(part).id(next(ids)))
            else:
                for panel in part.panels:
                    board.with_panel(panel.id(next(ids)))
        built = board.build()
        for link in built.links or ():
            link.placement = None  # type: ignore[assignment]  # the SDK's only choice hides a link in a menu
        return built

    def link(self) -> dashboard.DashboardLink:
        return (
            dashboard.DashboardLink(self.title)
            .type(model.DashboardLinkType.LINK)
            .url(f"/d/{self.uid}")
            .icon("dashboard")
            .tooltip(self.description)
            .include_vars(True)
        )


def _filter(label: str, selector: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(label.capitalize())
        .datasource(DATA_SOURCE)
        .query(f"label_values({selector}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".*")
        .current(model.VariableOption(text="All", value="$__all"))
    )
