"""Process-wide settings: lazy imports, preloaded libraries and thread limits."""
