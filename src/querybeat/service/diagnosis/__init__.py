"""Whether schedules are well, and what holds them up."""
