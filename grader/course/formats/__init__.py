"""Reads the files in which a course is written."""
