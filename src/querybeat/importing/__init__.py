"""Other schedulers' jobs as our schedules. Pure: the callers fetch the text or the rows."""
