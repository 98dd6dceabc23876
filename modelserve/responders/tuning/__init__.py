"""Recipes that tune a responder. Each is a module with a `train` function, which `job.py` calls, and has its form in
`forms.py` and its parameters in `params.py`."""
