"""Runs a submission's statements and local modules, and tracks which failures reach a name."""
