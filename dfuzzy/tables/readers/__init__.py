"""A reader for each format. Each gives a `Source`, and `formats.open_source` chooses one."""
