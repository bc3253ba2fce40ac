"""A turn in progress keeps digests of its latest calls and their results, as MessagePack, to find loops by."""

SCHEMA = "ALTER TABLE turns ADD call_history BLOB;"
