"""Proposes a table's plan, and follows it. Start at `tables.py`, then `proposal.py`."""
