"""Typed mathematics: tokens, grammar, and the expression tree."""
