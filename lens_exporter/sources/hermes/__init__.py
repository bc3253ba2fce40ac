"""All that is known about Hermes's files. Nothing here writes to them."""
