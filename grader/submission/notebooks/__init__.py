"""Reads a submission for a sheet that is a notebook, by matching its cells to the starter's."""
