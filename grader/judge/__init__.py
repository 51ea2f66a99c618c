"""Turns a student's outputs and the answer key into each item's status, score and message."""
