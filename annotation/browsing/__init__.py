"""Lets reviewers search a study's dialogues and read one with all its answers, and records whose answers they saw."""
