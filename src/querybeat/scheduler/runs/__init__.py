"""A run from its claim to its recorded outcome."""
