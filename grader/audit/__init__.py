"""`grade audit`: checks that a course's items grade fairly."""
