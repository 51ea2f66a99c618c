"""Edits of a function's syntax tree: the audit's mutants, and candidate repairs."""
