"""Measures of whole dialogues. Each is one file, with a subclass of `base.Measure` that is listed in `tasks.TASKS`."""
