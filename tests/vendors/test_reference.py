import runpy

from tests.support import ROOT


def test_the_tables_are_current():
    script = runpy.run_path(str(ROOT / "scripts" / "vendor_reference.py"))
    page = script["PAGE"].read_text(encoding="utf-8")
    assert page == script["updated"](page), "run scripts/vendor_reference.py"
    assert script["updated"](page.replace("`api.deepseek.com`", "`stale`")) == page
