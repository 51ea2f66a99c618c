"""Finds a student's files, entry points and written answers. Nothing here runs them."""
