"""Brings files into a study: uploading, previewing, importing and undoing. `readers` turns each file format into
records, and `importer` stores them."""
