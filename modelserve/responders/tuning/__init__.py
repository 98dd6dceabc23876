"""Recipes that make a better responder. Each is a module with `teach`, and a form in `forms`."""
