"""PostgreSQL, straight on libpq: a plain run costs one round trip, and a marked one two."""
