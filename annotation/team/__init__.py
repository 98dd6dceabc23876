"""The pages and API with which an owner invites and manages a study's members."""
