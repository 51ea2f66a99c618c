"""Reads what was drawn on an axes as data, whichever matplotlib calls drew it."""
