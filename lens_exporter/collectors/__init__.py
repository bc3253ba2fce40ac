"""One file an area of the scrape. Each file's `collector` declares its families, and how their values are made."""
