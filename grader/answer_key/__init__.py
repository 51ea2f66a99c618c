"""Builds cases, expected outputs and tolerances from a course's solutions and a seed."""
