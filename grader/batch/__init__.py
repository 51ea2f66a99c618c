"""`grade batch`: stores a class's download, and grades it in workers or on a cluster."""
