"""The HTTP side. A scrape reads only what a poll left in memory, and a page opens the ledger for itself."""
