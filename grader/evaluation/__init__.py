"""Calls an answer on its cases, in the same way for a student's code and for a reference."""
