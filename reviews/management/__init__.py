"""The commands that give figures, write the report, and move files into and out of a study."""
