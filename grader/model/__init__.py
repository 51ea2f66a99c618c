"""The records that packages pass to each other, and small pure functions on them."""
