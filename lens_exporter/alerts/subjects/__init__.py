"""One file a subject, with its `TITLE` and its `ALERTS`."""
