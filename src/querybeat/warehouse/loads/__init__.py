"""The embedded warehouse as the source and the target of a load."""
