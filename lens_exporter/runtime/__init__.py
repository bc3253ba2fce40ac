"""Runs the polls: their schedule, the collectors, their health, and the text that a scrape gets."""
