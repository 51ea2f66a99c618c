"""`grade review`: the web application in which staff give manual grades."""
