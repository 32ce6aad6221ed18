"""One function for each use case: it asks for the right, acts, and writes the audit log."""
