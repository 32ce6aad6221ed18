"""The ways in. A door translates and decides nothing."""
