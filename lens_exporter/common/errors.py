"""Failures that are told to the user as one message, never as a traceback."""

OUT_OF_MEMORY = "out of memory. Give the exporter more"


class ExporterError(Exception):
    """The message names the cause and the remedy, and holds no text that Hermes recorded."""


class SourceError(ExporterError):
    """One of Hermes's files cannot be read now. Only its own collector goes down."""


class LedgerError(ExporterError):
    """The exporter's own database cannot be used."""


class LedgerInUse(LedgerError):
    """Another exporter process writes to this ledger."""
