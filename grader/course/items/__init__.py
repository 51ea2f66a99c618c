"""The kinds of item that an exercise declares, each a class in a module of its own."""

from grader.course.items.base import Item as Item
