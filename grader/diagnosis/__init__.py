"""Finds the cause of a wrong answer that the course does not list. It never changes a grade."""
