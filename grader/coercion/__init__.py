"""Converts a student's raw reply to an item's answer type, or says why it cannot be."""
