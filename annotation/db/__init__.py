"""Plain SQL and prepared statements, for the paths where the ORM would be too slow."""
