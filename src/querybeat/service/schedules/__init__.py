"""Creating, changing and reading schedules."""
