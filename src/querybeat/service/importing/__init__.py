"""Reads other schedulers' jobs from a cluster, and checks them as a plan would. Stores nothing."""
