"""One reader for each kind of file. All of them fill in `Parts`."""
