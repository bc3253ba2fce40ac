"""The exporter beside the real Hermes. Run them with `make test-hermes`."""
