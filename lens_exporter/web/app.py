"""The routes."""

from typing import Protocol

from flask import Flask, Response, render_template_string, request
from prometheus_client.exposition import choose_encoder

from lens_exporter import __version__
from lens_exporter.metrics.exposition import Snapshot

_LANDING_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>lens-exporter</title>
<h1>lens-exporter {{ version }}</h1>
<p>A Prometheus exporter for Hermes Agent.{% if not ready %} It is still reading Hermes's history.{% endif %}
<p><a href="metrics">Metrics</a>
</html>
"""


class Published(Protocol):
    snapshot: Snapshot
    ready: bool


def create_app(published: Published) -> Flask:
    app = Flask(__name__, static_folder=None)

    @app.get("/")
    def landing_page() -> str:
        return render_template_string(_LANDING_PAGE, version=__version__, ready=published.ready)

    @app.get("/metrics")
    def metrics() -> Response:
        _, content_type = choose_encoder(request.headers.get("Accept", ""))
        open_metrics = content_type.startswith("application/openmetrics-text")
        if open_metrics:
            content_type = "application/openmetrics-text; version=1.0.0; charset=utf-8"
        gzipped = request.accept_encodings["gzip"] > 0
        headers = {"Vary": "Accept, Accept-Encoding"} | ({"Content-Encoding": "gzip"} if gzipped else {})
        body = published.snapshot.body(open_metrics=open_metrics, gzipped=gzipped)
        return Response(body, headers=headers, content_type=content_type)

    @app.get("/-/healthy")
    def healthy() -> Response:
        return Response("Healthy.\n", mimetype="text/plain")

    @app.get("/-/ready")
    def ready() -> Response:
        if published.ready:
            return Response("Ready.\n", mimetype="text/plain")
        return Response("Still reading Hermes's history.\n", 503, mimetype="text/plain")

    return app
