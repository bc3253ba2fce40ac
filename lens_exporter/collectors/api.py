"""Model APIs, as the log shows them."""

from lens_exporter.collectors.family import counter, histogram
from lens_exporter.model.tallies import Tally

FAMILIES = [
    histogram(
        "lens_api_latency_seconds",
        Tally.API_LATENCY,
        "model provider",
        "Latency of logged successful calls, earlier failed attempts and their back-off included.",
    ),
    counter("lens_api_errors_total", Tally.API_ERRORS, "model provider kind", "Failed attempts to call a model."),
    counter(
        "lens_api_recoveries_total",
        Tally.API_RECOVERIES,
        "method",
        "Errors that Hermes cured within one attempt. They are not among the failed attempts.",
    ),
    counter(
        "lens_model_fallbacks_total", Tally.FALLBACKS, "model", "Switches to a fallback, by the model that was left."
    ),
]
