"""The built package on what users run: Windows's Python under Wine, and a real systemd. `make test-platforms`."""
