"""Formats a report or a starter for a terminal, a page, JSON or a notebook."""
