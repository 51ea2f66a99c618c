"""Finds the statements that only print or draw what they read."""

import re
from collections.abc import Mapping

from grader.analysis.usage import get_root_name
from grader.model.graph import Adjacency, find_reachable
from grader.model.program import Statement

_DISPLAY_BUILTINS = {"print", "display", "len"}
_MATPLOTLIB_FUNCTION = re.compile(
    r"""figure | subplots? | plot | scatter | contourf? | imshow | hist | bar | fill_between
      | ax[hv]?line | text | annotate | (set_)?(title|[xy]label|[xy]lim|[xy]ticks) | set_aspect
      | axis | grid | legend | colorbar | tight_layout | show""",
    re.X,
)


class DisplayResolver:
    """Resolves callees by what their names are bound to anywhere in the submission."""

    def __init__(
        self, statements: list[Statement], local_module_names: Mapping[str, object]
    ) -> None:
        self._has_implicit_methods = any(
            statement.usage.has_implicit_methods for statement in statements
        )
        bound_names: set[str] = set()
        foreign_names: set[str] = set()  # names that may hold an object not from matplotlib
        derived_names: Adjacency = {}
        for statement in statements:
            usage = statement.usage
            imported = statement.imports[-1] if statement.role == "import" else ""
            if get_root_name(imported) in local_module_names:
                imported = ""
            if imported == "IPython.display.display" and usage.binds == ("display",):
                continue
            bound_names.update(usage.binds)
            if usage.sets_attribute:
                foreign_names.update(map(get_root_name, usage.mutates))
            if usage.origin:
                derived_names.setdefault(usage.origin, []).extend(usage.binds)
            elif get_root_name(imported) != "matplotlib":
                foreign_names.update(usage.binds)
        foreign_names.update(derived_names.keys() - bound_names)
        self._builtins = _DISPLAY_BUILTINS - bound_names
        self._matplotlib_names = bound_names.difference(
            find_reachable(foreign_names, [derived_names])
        )

    def is_display_call(self, callee: str) -> bool:
        """Return whether the dotted path `callee` is a library's printing or drawing function."""
        if callee in self._builtins:
            return True
        function = callee.rpartition(".")[2]
        is_matplotlib = get_root_name(callee) in self._matplotlib_names
        return is_matplotlib and bool(_MATPLOTLIB_FUNCTION.fullmatch(function))

    def is_display_only(self, statement: Statement) -> bool:
        """Return whether `statement` only prints or draws, and so mutates nothing that it reads."""
        usage = statement.usage
        if self._has_implicit_methods and usage.reads:  # printing could run the student's code
            return False
        return usage.is_pure and all(map(self.is_display_call, usage.callees))
