"""The commands `up`, `backup` and `restore`."""
