"""The authoring API's declarations, and the loader that builds a `Course` from them."""
