"""Follow every pod that stops, and keep the history of how it went."""
