"""Reads a download from a learning management system, and matches its owners to students."""
