"""Annotators' welfare: the content notice, consent, topics to leave out, and time limits."""
