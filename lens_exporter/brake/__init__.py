"""The exporter's side of the brake: which limits are passed, and the file that tells the plugin."""
