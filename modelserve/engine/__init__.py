"""Loads, runs and trains neural models. It is the only code that imports torch or transformers.

It imports nothing from Django, and is itself imported only in workers, since that takes seconds.
"""
