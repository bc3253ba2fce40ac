"""The HTTP side. It reads only what a poll left in memory."""
