"""Django's settings, root URLs and log format, and the entry points of the web server and the commands."""
