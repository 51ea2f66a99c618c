"""Starts and supervises the process that runs a submission, and collects its replies."""
