"""Running past slots in bulk."""
