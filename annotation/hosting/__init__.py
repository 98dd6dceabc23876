"""Runs a site on one machine: the data folder, the private PostgreSQL and Redis, the launcher, health checks and
backups."""
