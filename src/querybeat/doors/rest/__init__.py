"""The REST door: Qubole's API under /api/v1.2, and our additions beside it."""
