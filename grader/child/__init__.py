"""Code that only the student's process needs. Nothing here is trusted, and nothing is secret."""
