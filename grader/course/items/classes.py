"""A class to write. Its `use` function instantiates and exercises it on each case."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from grader.analysis.bindings import is_no_op
from grader.course.items.base import Item, Solver, StarterCell
from grader.course.items.functions import FunctionItem, function
from grader.course.provided import list_dependency_code
from grader.model.errors import CourseError
from grader.serialization.sources import find_definition, strip_annotations


@dataclass(eq=False, kw_only=True)
class ClassItem(FunctionItem):
    def build_starter(self, is_notebook: bool) -> StarterCell:
        """Return the class, with `raise NotImplementedError` in each method that has no body."""
        definition = strip_annotations(find_definition(self.stub))
        assert isinstance(definition, ast.ClassDef)
        definition.name = self.id
        definition.decorator_list = [
            decorator
            for decorator in definition.decorator_list
            if "class_(" not in ast.unparse(decorator)
        ]
        definition.body = definition.body[1:] or [ast.Pass()]  # the docstring is the prompt
        for method in definition.body:
            if isinstance(method, ast.FunctionDef) and all(map(is_no_op, method.body)):
                docstring = method.body[:1] if ast.get_docstring(method) else []
                method.body = [*docstring, *ast.parse("raise NotImplementedError").body]
        return StarterCell(ast.unparse(definition).replace(":\n\n", ":\n", 1))

    def list_provided_code(self) -> list[str]:
        return list_dependency_code(self.build_starter(True).text, self.stub)

    def adapt_solver(self, solver: Solver) -> Solver:
        return solver


def class_(
    points: float = 3, *, use: Solver | None = None, **options: Any
) -> Callable[[Any], Item]:
    """A class to write. `use(Class, ...)` gives what is compared. It has a function's options."""
    if use is None:
        example = "@class_(use=lambda Model, X: Model().fit(X).w)"
        raise CourseError(f"`@class_` needs a use, like `{example}`")

    def declare(stub: type) -> Item:
        item = function(points, use=use, **options)(stub)
        return ClassItem(**{field.name: getattr(item, field.name) for field in fields(item)})

    return declare
