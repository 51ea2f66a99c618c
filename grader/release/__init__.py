"""`grade release` and `grade new`: the student copy, the Gradescope autograder, a new course."""
