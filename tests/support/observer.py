"""Load the observer plugin as Hermes does, and call its hooks."""

import importlib.util
import sys
from types import SimpleNamespace

from tests.support import ROOT

PLUGIN_SOURCE = ROOT / "lens_exporter/plugin"
SECRET = "s3cret"


class PluginHost:
    """Hermes's side of the plugin. Set `home` to move to another profile."""

    def __init__(self, home, monkeypatch, folder=PLUGIN_SOURCE):
        self.home, self.hooks = home, {}
        (home / "logs").mkdir(parents=True, exist_ok=True)
        monkeypatch.setitem(sys.modules, "hermes_constants", SimpleNamespace(get_hermes_home=lambda: self.home))
        spec = importlib.util.spec_from_file_location("hermes_plugins.lens_exporter", folder / "__init__.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        module.register(SimpleNamespace(register_hook=self.hooks.__setitem__))

    def request(self, call_id, **more):
        return self.hooks["pre_approval_request"](**_arguments(call_id) | more)

    def respond(self, call_id, **more):
        return self.hooks["post_approval_response"](**_arguments(call_id) | {"choice": "once"} | more)


def _arguments(call_id):
    text = dict.fromkeys(["command", "description", "pattern_key", "session_key", "a_future_argument"], SECRET)
    return text | {"pattern_keys": [SECRET], "surface": "cli", "turn_id": "session:task:1", "tool_call_id": call_id}
