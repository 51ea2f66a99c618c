"""A class's submissions, results and manual grades, and the files that publish them."""
