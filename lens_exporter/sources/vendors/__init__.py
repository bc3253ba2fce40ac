"""What each vendor says is used and left. The only part of the exporter that makes requests."""
