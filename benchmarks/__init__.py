"""Measurements of the whole exporter. docs/performance.md has their method and their figures."""
