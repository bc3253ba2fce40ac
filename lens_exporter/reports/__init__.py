"""The answers that the pages and the commands share. Each is a `Report`, which any format can show."""
