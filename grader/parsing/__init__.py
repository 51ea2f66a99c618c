"""Parses notebooks, scripts, Markdown, magics and mathematics. Nothing here runs them."""
