"""Deletes dialogues with everything that was made from them, for an erasure or for an import that is undone."""
