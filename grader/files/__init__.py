"""Archives, file names and CSV tables, with no knowledge of grading."""
