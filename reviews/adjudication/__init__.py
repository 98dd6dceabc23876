"""Turns votes into decisions: the queue of disputes, the reviewer's screen, and accepting answers in bulk."""
