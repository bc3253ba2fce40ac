"""Write the tables of docs/vendors.md from what the adapters declare."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from lens_exporter.sources.vendors.adapter import Adapter, Method
from lens_exporter.sources.vendors.adapters import ADAPTERS, OPT_INS
from lens_exporter.sources.vendors.known_keys import EXPLANATIONS, Reason
from lens_exporter.sources.vendors.periods import span_name

PAGE = Path(__file__).resolve().parents[1] / "docs" / "vendors.md"


def updated(page: str) -> str:
    tables = {
        "adapters": _table(
            ["Vendor", "Name", "Hosts", "Credentials", "Pointed elsewhere by", "Interval", "Opt-in"],
            (_adapter_row(adapter, method) for adapter in ADAPTERS for method in adapter.methods),
        ),
        "opt-ins": _table(["Opt-in", "What it does"], ([f"`{name}`", effect] for name, effect in OPT_INS.values())),
        "reasons": _table(["Reason", "Meaning"], ([f"`{reason}`", EXPLANATIONS[reason]] for reason in Reason)),
    }
    generated = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
    return generated.sub(lambda match: match[1] + tables[match[2]] + match[3], page)


def _adapter_row(adapter: Adapter, method: Method) -> list[str]:
    credentials = [_codes(adapter.variables) + (f" with {_codes(adapter.companions)}" if adapter.companions else "")]
    credentials += [f"`{provider}` in `auth.json`" for provider in adapter.providers[:1]]
    opt_in = method.opt_in or adapter.if_charged
    first = method is adapter.methods[0]
    return [
        ", ".join(filter(None, [adapter.title, method.title])),
        f"`{adapter.vendor}`",
        _codes(method.hosts or adapter.hosts) or "none",
        "; ".join(filter(None, credentials)) if first else "its own" if adapter.program else "as above",
        _codes(adapter.overrides) if first or not adapter.program else "",
        span_name(method.interval),
        f"`{opt_in.name}`" + ("" if method.opt_in else ", only once charged") if opt_in else "",
    ]


def _codes(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
