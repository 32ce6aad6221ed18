"""Tells people what happened: an outbox written with each outcome, and its courier."""
