"""Each module here exports a `router`, which is served under /api/v1.2 behind the token."""
