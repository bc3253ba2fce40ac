"""Read what is new, drop copies, judge it, discard the text, and book the rest."""
