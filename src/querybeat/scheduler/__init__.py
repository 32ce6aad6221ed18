"""Plans slots, checks inputs, dispatches runs, renews leases, rescues, prunes, wakes clusters."""
