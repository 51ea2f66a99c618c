"""Comparisons that accept any answer equivalent to the expected one: a module for each kind."""
