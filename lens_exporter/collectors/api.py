"""Model APIs, as the log shows them."""

from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import summed_by
from lens_exporter.model.tallies import Tally

collector = Collector("Model APIs")

collector.histogram(
    "lens_api_latency_seconds",
    Tally.API_LATENCY,
    "Latency of logged successful calls, earlier failed attempts and their back-off included.",
)
collector.counter(
    "lens_api_errors_total",
    Tally.API_ERRORS,
    "Failed attempts to call a model.",
    lean=summed_by("provider"),
)
collector.counter(
    "lens_api_recoveries_total",
    Tally.API_RECOVERIES,
    "Errors that Hermes cured within one attempt. They are not among the failed attempts.",
)
collector.counter("lens_model_fallbacks_total", Tally.FALLBACKS, "Switches to a fallback, by the model that was left.")
