"""The commands by which a reviewer changes manual grades and comments, and their undo."""
