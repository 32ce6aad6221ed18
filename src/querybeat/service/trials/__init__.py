"""`querybeat try`: what a run of a schedule would do, with nothing kept."""
