"""Loads answers and suggestions from the database as arrays of votes, and selects, recodes and splits them."""
