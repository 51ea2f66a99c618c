"""Decides whether a coerced answer is right: tolerances, equivalences, verifiers and hashes."""
