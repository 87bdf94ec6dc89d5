"""Files of our own: atomic writes, output folders, the cache and downloads."""
