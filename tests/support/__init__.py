"""Builders, fixtures and process helpers that the tests share."""
