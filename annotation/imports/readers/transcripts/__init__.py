"""Conversations written out as text, one to a file or in a table's cell. Start at `sessions.py`."""
