"""Puts raters to work on the queue: pre-labelling and ranking items, and replaying a study under each strategy."""
