"""Seeded fuzzing of our own parsers, mostly through the whole exporter."""
