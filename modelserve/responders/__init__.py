"""Responders: language models that write replies. This package makes them and turns their replies into candidates, and
its subpackages tune them, compare them and have them talk to simulated seekers."""
