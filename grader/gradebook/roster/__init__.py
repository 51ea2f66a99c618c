"""Parses rosters, and matches student ids across lists."""
