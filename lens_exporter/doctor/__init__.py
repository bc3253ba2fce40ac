"""Look at a set-up as `serve` would, and say what to fix. Nothing is contacted, booked or repaired."""
