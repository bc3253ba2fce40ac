"""All that is known of outside formats: Hermes's files, and the vendors' replies."""
