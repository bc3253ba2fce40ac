"""The brake as a user sets it up, with its plugin loaded as Hermes would, on the test's clock."""

import runpy
import sys
from types import SimpleNamespace

from click.testing import CliRunner

from lens_exporter.commands import main

ENABLED = "plugins: {enabled: [lens-exporter-brake]}\n"
MODEL_REPLY = object()


class Brake:
    def __init__(self, exporter, monkeypatch):
        self.exporter, self.file = exporter, exporter.state / "holds.json"
        self._asked_in = exporter.home
        for module in ("release", "plugin_files"):
            monkeypatch.setattr(f"lens_exporter.commands.{module}.time", exporter.clock)
        monkeypatch.setitem(sys.modules, "hermes_constants", SimpleNamespace(get_hermes_home=lambda: self._asked_in))

    def run(self, *arguments):
        return CliRunner().invoke(main, [*arguments, "--hermes.home", str(self.exporter.home)], catch_exceptions=False)

    def install(self, **limits):
        home = self.exporter.home
        assert self.run("install", "brake", "--state.dir", str(self.exporter.state)).exit_code == 0
        for plugin in home.parent.rglob("plugins/lens-exporter-brake"):
            (plugin.parents[1] / "config.yaml").write_text(ENABLED)
        self.hooks = {}
        register = runpy.run_path(str(home / "plugins/lens-exporter-brake/__init__.py"))["register"]
        register.__globals__["time"] = self.exporter.clock
        register(SimpleNamespace(register_hook=self.hooks.__setitem__, register_middleware=self.hooks.__setitem__))
        self.exporter.configure(brake=limits)

    def call(self, session, **context):
        self._asked_in = session.hermes.home
        usual = {"session_id": session.id, "turn_id": f"{session.id}:task:1", "provider": session.provider}
        return self.hooks["llm_execution"](request={}, next_call=lambda _: MODEL_REPLY, **usual | context)

    def reply(self, session, **context):
        """What the plugin says in place of the model. None if it lets the call through."""
        response = self.call(session, **context)
        return None if response is MODEL_REPLY else response.choices[0].message.content
