"""Compares two responders, usually one before tuning and one after: by their replies to held-out prompts (`replies`),
and by their answers to questions of fact (`exam`)."""
