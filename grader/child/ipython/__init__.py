"""Emulates IPython's magics and shell commands in the student's process."""
