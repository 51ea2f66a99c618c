"""Finds the text and attachments that answer each written item."""
