"""The routes."""

import time
from typing import Protocol

from flask import Flask, Response, request
from prometheus_client.exposition import choose_encoder
from werkzeug.routing import BaseConverter

from lens_exporter.common.clock import Clock
from lens_exporter.common.right_of_way import right_of_way
from lens_exporter.runtime.exposition import Snapshot
from lens_exporter.runtime.observed import Observed
from lens_exporter.web.pages import pages
from lens_exporter.web.prefix import Prefixed
from lens_exporter.web.site import Site


class Published(Protocol):
    snapshot: Snapshot
    observed: Observed
    ready: bool


class _Anything(BaseConverter):
    """API clients choose their sessions' ids, which may have slashes or line breaks anywhere."""

    regex, part_isolating = "(?s:.+)", False


def create_app(published: Published, site: Site, clock: Clock = time) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.url_map.merge_slashes, app.url_map.converters["anything"] = False, _Anything
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.wsgi_app = Prefixed(app.wsgi_app, site.external_url)  # type: ignore[method-assign]
    app.register_blueprint(pages(lambda: published.observed, site, clock))
    for name in app.jinja_env.list_templates():  # compiled now, or the first page would take twice as long
        app.jinja_env.get_template(name)

    @app.get("/metrics")
    @right_of_way()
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
