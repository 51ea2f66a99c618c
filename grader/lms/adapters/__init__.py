"""One `LmsAdapter` for each learning management system. `lms/registry.py` lists them."""
