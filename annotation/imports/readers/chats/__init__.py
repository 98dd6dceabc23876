"""Conversations in JSON: the native file, chat logs, forums and preference data."""
