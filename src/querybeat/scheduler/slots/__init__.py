"""Which slots get a run, and when: planning, catch-up, AFTER, inputs and deadlines."""
