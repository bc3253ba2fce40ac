"""Tiles and graphs. Each needs a description, a unit, and the words to show when it is empty."""

from collections.abc import Mapping
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, prometheus, stat, timeseries
from grafana_foundation_sdk.builders.dashboard import FieldColor
from grafana_foundation_sdk.models.common import (
    BarAlignment,
    BigValueGraphMode,
    BigValueJustifyMode,
    BigValueTextMode,
    GraphDrawStyle,
    LegendDisplayMode,
    LegendPlacement,
    SortOrder,
    StackingMode,
    TooltipDisplayMode,
    VisibilityMode,
)
from grafana_foundation_sdk.models.dashboard import FieldColorModeId

from scripts.dashboards.style import DATA_SOURCE, NO_SCALE, Scale, Unit, Words, properties, thresholds, value_map

NOT_SERVED = "Lean preset, or no exporter"


def query(expression: str, position: int = 0) -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(DATA_SOURCE).ref_id(ascii_uppercase[position]).expr(expression)


def tile(
    title: str,
    description: str,
    expression: str,
    unit: Unit,
    *,
    empty: str = "No exporter",
    scale: Scale = NO_SCALE,
    words: Words | None = None,
    caption: str = "",
) -> stat.Panel:
    """The `caption` stands above the value, and can name labels as a legend does."""
    panel = (
        stat.Panel()
        .title(title)
        .description(description)
        .datasource(DATA_SOURCE)
        .with_target(query(expression).instant().legend_format(caption))
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(BigValueGraphMode.NONE)
        .justify_mode(BigValueJustifyMode.CENTER)
        .text_mode(BigValueTextMode.VALUE_AND_NAME if caption else BigValueTextMode.VALUE)
        .text(common.VizTextDisplayOptions().title_size(14))
        .wide_layout(False)
        .unit(unit.name)
        .no_value(empty)
        .thresholds(thresholds(scale))
        .mappings([value_map(words)] if words else [])
    )
    return panel if unit.decimals is None else panel.decimals(unit.decimals)


def graph(
    title: str,
    description: str,
    lines: Mapping[str, str],
    unit: Unit,
    *,
    empty: str,
    stacked: bool = True,
    words: Words | None = None,
) -> timeseries.Panel:
    """`lines` maps a legend to its query. Stack only what adds up."""
    panel = (
        timeseries.Panel()
        .title(title)
        .description(description)
        .datasource(DATA_SOURCE)
        .targets([query(line, n).range().legend_format(legend) for n, (legend, line) in enumerate(lines.items())])
        .max_data_points(72)  # from a range of 6 hours up, each step then spans two backfilled samples
        .unit(unit.name)
        .min(0)
        .no_value(empty)
        .color_scheme(FieldColor().mode(FieldColorModeId.PALETTE_CLASSIC))
        .draw_style(GraphDrawStyle.BARS if stacked else GraphDrawStyle.LINE)
        .stacking(common.StackingConfig().mode(StackingMode.NORMAL if stacked else StackingMode.NONE))
        .fill_opacity(85 if stacked else 0)
        .line_width(0 if stacked else 2)
        .bar_width_factor(0.9)
        .bar_alignment(BarAlignment.AFTER)
        .show_points(VisibilityMode.NEVER if stacked else VisibilityMode.AUTO)
        .point_size(3)
        .tooltip(common.VizTooltipOptions().mode(TooltipDisplayMode.MULTI).sort(SortOrder.DESCENDING))
        .legend(
            common.VizLegendOptions()
            .show_legend(True)
            .display_mode(LegendDisplayMode.LIST)
            .placement(LegendPlacement.BOTTOM)
        )
    )
    panel.override_by_field_type("number", properties({"noValue": "-"}))  # or a gap's tooltip says `empty`
    for name, (text, colour) in (words or {}).items():
        fixed = FieldColor().mode(FieldColorModeId.FIXED).fixed_color(colour).build()
        panel.override_by_name(name, properties({"displayName": text, "color": fixed}))
    return panel.decimals(unit.decimals) if unit.decimals else panel  # with 0, an axis of shares loses its ticks
