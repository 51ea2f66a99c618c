"""Restricts the student's process with Landlock, seccomp and resource limits."""
