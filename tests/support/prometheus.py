"""A real Prometheus on loopback."""

import json
from urllib.parse import urlencode

from tests.support import program
from tests.support.process import Process


class Prometheus(Process):
    listening = r'msg="Listening on" address=127\.0\.0\.1:(\d+)'

    def query(self, expression, at=None):
        """The value of the one series that it gives, or None."""
        reply = self.get("/api/v1/query?" + urlencode({"query": expression} | ({"time": f"{at:.3f}"} if at else {})))
        assert reply.status == 200, reply.body
        series = json.loads(reply.body)["data"]["result"]
        assert len(series) <= 1
        return float(series[0]["value"][1]) if series else None

    def scraped(self, selector, total):
        """Waits until the series add up to `total`, and returns the time of that scrape."""
        expression = f"max(timestamp({selector})) and abs(sum({selector}) - {total}) < 1e-9"
        return self.until(lambda: self.query(expression))

    def increase(self, selector, start, end):
        """From one scrape to another, which leaves nothing for Prometheus to extrapolate."""
        return self.query(f"sum(increase({selector}[{round((end - start) * 1000) + 1}ms]))", at=end)


def start_prometheus(processes, ports):
    """It scrapes each of `ports`, which maps a job's name to a port."""
    folder = processes.new_folder()
    jobs = [{"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]} for job, port in ports.items()]
    config = {"global": {"scrape_interval": "250ms"}, "scrape_configs": jobs}
    (folder / "prometheus.yml").write_text(json.dumps(config))
    flags = "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"
    return processes.start(program("prometheus"), *flags, kind=Prometheus, cwd=folder).ready()
