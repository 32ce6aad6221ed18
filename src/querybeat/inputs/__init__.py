"""The files and partitions that a slot waits for, and whether they have arrived."""
