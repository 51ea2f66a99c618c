"""The SQLite store, and the migrations of its earlier formats."""
