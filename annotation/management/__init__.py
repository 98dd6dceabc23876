"""The commands that run a whole site, and the base class of every app's commands."""
