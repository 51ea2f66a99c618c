"""Makes a sheet from an instructor's notebook, once `course/formats/` has read it."""
