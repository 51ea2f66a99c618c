"""Static analysis of code: statements, what each uses, and the dependency graph."""
