"""A reader for each file format. Each turns a file into `Record`s and `Problem`s, and none touches the database."""
