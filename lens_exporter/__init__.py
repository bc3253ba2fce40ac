"""A read-only Prometheus exporter for Hermes Agent. Every module here is internal."""

__version__ = "0.2.0"
