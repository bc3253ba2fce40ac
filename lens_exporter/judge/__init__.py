"""Pure verdicts on recorded text. They run before booking, as the ledger keeps no text."""
