"""The shipped configs and rules in a real Prometheus and Alertmanager, with a receiver on loopback."""

import json
import re
import threading
import time
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import yaml

from tests.support import ROOT, program
from tests.support.process import Process, eventually
from tests.support.prometheus import Prometheus

TELEGRAM_REPLY = b'{"ok": true, "result": {"message_id": 1, "chat": {"id": 1}}}'


class Receiver(ThreadingHTTPServer):
    """Stands in for a webhook, and for Telegram."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Receiving)
        self.url, self.received = f"http://127.0.0.1:{self.server_port}", []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def alerts(self, status="firing", **labels):
        """Each with the time at which it came."""
        return [
            alert | {"received_at": at}
            for at, body in self.received
            for alert in body.get("alerts", ())
            if alert["status"] == status and labels.items() <= alert["labels"].items()
        ]

    def gets(self, status="firing", **labels):
        return eventually(lambda: self.alerts(status, **labels), lambda: str(self.received))[0]


class _Receiving(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append((time.time(), json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(TELEGRAM_REPLY)

    def log_message(self, *_):
        pass


class Alertmanager(Process):
    listening = Prometheus.listening

    def post(self, *alerts):
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("POST", "/api/v2/alerts", json.dumps(alerts), {"Content-Type": "application/json"})
            assert connection.getresponse().status == 200

    def listed(self, path="alerts"):
        return json.loads(self.get(f"/api/v2/{path}").body)


def start_alertmanager(processes, receiver, *, quick=True, to="webhook"):
    text = (ROOT / "alerts" / "alertmanager.yml").read_text()
    text = text.replace("http://127.0.0.1:5001", receiver.url).replace("https://api.telegram.org", receiver.url)
    config = yaml.safe_load(re.sub(r"(group_wait|group_interval): \w+", r"\1: 200ms", text) if quick else text)
    config["route"]["receiver"] = to
    folder = processes.new_folder()
    (folder / "alertmanager.yml").write_text(json.dumps(config))
    flags = "--config.file=alertmanager.yml", "--storage.path=data", "--cluster.listen-address="
    command = program("prometheus-alertmanager"), *flags, "--web.listen-address=127.0.0.1:0"
    return processes.start(*command, kind=Alertmanager, cwd=folder).ready()


class RulingPrometheus(Prometheus):
    def labels(self, expression):
        reply = json.loads(self.get("/api/v1/query?" + urlencode({"query": expression})).body)
        return [series["metric"] for series in reply["data"]["result"]]

    def rules(self):
        groups = json.loads(self.get("/api/v1/rules").body)["data"]["groups"]
        return [rule for group in groups for rule in group["rules"]]


def start_ruling_prometheus(processes, exporters, alertmanager=None, *, quick=True, advisory=False):
    """`quick` shortens every interval and delay. Otherwise only the addresses differ from what is shipped."""
    shipped, folder = ROOT / "deploy" / "prometheus", processes.new_folder()
    config = yaml.safe_load((shipped / "prometheus.yml").read_text())
    rule_files = [shipped / name for name in config["rule_files"]] + advisory * [ROOT / "alerts" / "advisory.rules.yml"]
    for path in rule_files:
        text = path.read_text()
        if quick:
            text = re.sub(r"(?m)^( +(for|keep_firing_for|interval)): \w+$", r"\1: 1s", text)
        (folder / path.name).write_text(text)
    config["rule_files"] = [path.name for path in rule_files]
    config["scrape_configs"][0]["static_configs"] = _targets(exporters)
    config["alerting"] = {"alertmanagers": [{"static_configs": _targets([alertmanager])}] if alertmanager else []}
    if quick:
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    (folder / "prometheus.yml").write_text(json.dumps(config))
    flags = "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"
    flags += ("--rules.alert.resend-delay=1s",) if quick else ()
    return processes.start(program("prometheus"), *flags, kind=RulingPrometheus, cwd=folder).ready()


def _targets(processes):
    return [{"targets": [f"127.0.0.1:{each.port}" for each in processes]}]
