"""Classifies a statement's side effects, from tables of known libraries and functions."""

import builtins
import fnmatch
import re
from collections.abc import Collection, Iterable, Mapping
from enum import Flag, auto

from grader.model.magics import IGNORED_MAGICS
from grader.model.program import Program, Statement


class Effect(Flag):
    """The kinds of state, other than global names, that a statement may read or change."""

    NONE = 0
    LIBRARY = auto()  # it uses a known library
    RANDOM = auto()
    FIGURE = auto()
    FILES = auto()
    UNKNOWN = auto()


SHARED_STATE = Effect.RANDOM | Effect.FIGURE | Effect.FILES  # shared through no variable
_STATELESS_LIBRARIES = """numpy scipy pandas sympy cvxopt cvxpy tqdm IPython ipywidgets joblib math
    cmath statistics itertools functools operator collections fractions decimal copy pprint typing
    time dataclasses concurrent re string json csv pickle"""
_LIBRARY_EFFECTS = {
    **dict.fromkeys(_STATELESS_LIBRARIES.split(), Effect.LIBRARY),
    "grader": Effect.NONE,  # its checks do nothing during grading
    "random": Effect.LIBRARY | Effect.RANDOM,
    "sklearn": Effect.LIBRARY | Effect.RANDOM,
    "matplotlib": Effect.LIBRARY | Effect.FIGURE,
    "mpl_toolkits": Effect.LIBRARY | Effect.FIGURE,
    "seaborn": Effect.LIBRARY | Effect.FIGURE | Effect.RANDOM,
}


def _compile_globs(globs: str) -> re.Pattern[str]:
    """Return a pattern that matches any of the whitespace-separated `globs`."""
    return re.compile("|".join(map(fnmatch.translate, globs.split())))


_PURE_SPECIAL_NAMES = _compile_globs("""
    __init__ __call__ __repr__ __str__ __len__ __getitem__ __contains__ __name__ __module__
    __qualname__ __doc__ __annotations__ __firstlineno__ __static_attributes__
""")
_GLOBAL_SETTING_NAMES = _compile_globs("""
    seterr* setbufsize setseed set_option set_config set_theme set_style set_context set_palette
    set_color_codes set_cmap set_bit_generator set_num_threads set_backend set_loglevel errstate
    *options rcParams* rcdefaults rc rc_?* use xkcd switch_backend register* init_?*
    reset_option reset_defaults reset_orig config_context option_context experimental ctypes*
    get_ipython core testing pandas __?*__ [gs]etcontext parallel_backend parallel_config
""")
_RANDOM_NAMES = _compile_globs("""
    *rand* stats rvs sample shuffle differential_evolution basinhopping dual_annealing eigs eigsh
    svds lobpcg onenormest expm* cluster normal uniform
""")
_PLOTTING_NAMES = _compile_globs("plot* hist boxplot")
_NON_FILE_NAMES = _compile_globs(
    "to_numpy* to_list* to_dict* to_frame* to_numeric* to_datetime* ThreadPoolExecutor"
)
_FILE_NAMES = _compile_globs("""
    *save* load loadtxt loadmat load_npz load_files load_dataset load_svmlight?* *read* *write*
    fromtxt fromfile fromregex genfromtxt tofile dump* memmap fetch_?* export_?* io to_?* Excel?*
    HDFStore PdfPages print_?* Memory
""")
# The effect of a library's function, method or submodule, by name. The first match applies.
_EFFECTS_BY_NAME = (
    (_PURE_SPECIAL_NAMES, Effect.NONE),
    (_GLOBAL_SETTING_NAMES, Effect.UNKNOWN),
    (_RANDOM_NAMES, Effect.RANDOM),
    (_PLOTTING_NAMES, Effect.FIGURE),
    (_NON_FILE_NAMES, Effect.NONE),
    (_FILE_NAMES, Effect.FILES),
)
_PURE_BUILTINS = _compile_globs("""
    abs all any bool callable chr complex dict display divmod enumerate filter float format
    frozenset hasattr int isinstance iter len list map max min next object ord pow print property
    range repr reversed round set slice sorted staticmethod str sum super tuple type zip __name__
    NotImplemented *Error *Exception
""")
# If a program uses one of these, any statement may access any name.
_DYNAMIC_ACCESS_NAMES = _compile_globs("""
    exec eval globals locals vars dir __import__ import_module __main__ __globals__
    __builtins__ builtins modules _getframe inspect gc runpy user_ns bmat
""")
# A pandas query reads the variable after an @, which any query but a literal without @ may hold.
_QUERY_WITH_VARIABLES = re.compile(r"""\bquery\b(?!\(\s*("[^"@]*"|'[^'@]*')\s*\))""")
_SINGLE_MAGIC = re.compile(
    r"""get_ipython\(\)\.
    (?: system\( | run_line_magic\('(?P<name>\w+)',[ ] )
    '[^'\n]*'\)""",
    re.X,
)


class EffectAnalyzer:
    """Computes the direct effects of one program's statements.

    Effects that arrive through the program's own names are propagated by the dependency graph.
    """

    def __init__(
        self, statements: list[Statement], local_module_effects: Mapping[str, Effect]
    ) -> None:
        self._local_module_effects = local_module_effects
        self._bound_names = {name for statement in statements for name in statement.usage.binds}
        star_imports = (
            statement for statement in statements if "*" in statement.defines and statement.imports
        )
        self._star_modules = [statement.imports[0] for statement in star_imports]
        self._has_sympy = any(
            name.startswith("sympy") for statement in statements for name in statement.imports
        )

    def compute_effect(self, statement: Statement) -> Effect:
        effect = Effect.UNKNOWN if statement.usage.sets_attribute else Effect.NONE
        for module in statement.imports:
            effect |= self.compute_module_effect(module)
        if statement.role != "import":
            effect |= _combine_name_effects(statement.usage.attributes)
        for name in statement.usage.reads:
            effect |= self._compute_global_effect(name)
        return effect

    def compute_module_effect(self, module: str) -> Effect:
        """Return the effect of `module`, which may end in an imported function's name."""
        package, *names = module.split(".")
        package_effects = (
            self._local_module_effects
            if package in self._local_module_effects
            else _LIBRARY_EFFECTS
        )
        return package_effects.get(package, Effect.UNKNOWN) | _combine_name_effects(names)

    def _compute_global_effect(self, name: str) -> Effect:
        """Return the effect of reading the global `name`: unknown, unless its origin is known."""
        effect = Effect.NONE
        for module in self._star_modules:
            effect |= self.compute_module_effect(f"{module}.{name}")
        if name in self._bound_names or _PURE_BUILTINS.fullmatch(name):
            return effect
        is_star_imported = self._star_modules and name not in vars(builtins)
        return effect if is_star_imported else Effect.UNKNOWN

    def has_hidden_bindings(self, statement: Statement) -> bool:
        """Return whether `statement` binds unknown names, by `sympy.var` or `import *`."""
        names = (*statement.usage.attributes, *statement.usage.reads)
        if self._has_sympy and "var" in names:
            return True
        if "*" not in statement.defines:
            return False
        return statement.role != "import" or Effect.UNKNOWN in self.compute_module_effect(
            statement.imports[0]
        )


def _combine_name_effects(names: Iterable[str]) -> Effect:
    effect = Effect.NONE
    for name in names:
        effect |= _get_name_effect(name)
    return effect


def _get_name_effect(name: str) -> Effect:
    for pattern, effect in _EFFECTS_BY_NAME:
        if pattern.fullmatch(name):
            return effect
    return Effect.NONE


def has_dynamic_access(statement: Statement) -> bool:
    """Return whether `statement` may access names that its text does not show, as `eval` can."""
    is_pylab = "get_ipython" in statement.usage.reads and "pylab" in statement.usage.reads
    is_query = "query" in statement.usage.attributes and _QUERY_WITH_VARIABLES.search(
        statement.source
    )
    if statement.run_arguments or is_pylab or is_query or "timeit" in statement.imports:
        return True
    names = (*statement.usage.reads, *statement.usage.attributes, *statement.imports)
    return any(map(_DYNAMIC_ACCESS_NAMES.fullmatch, names))


def is_ignored_magic(statement: Statement, names: Collection[str] = IGNORED_MAGICS) -> bool:
    """Return whether `statement` is a shell command or one of the magics `names`: none is run."""
    match = _SINGLE_MAGIC.fullmatch(statement.source.strip())
    return bool(match and (not match["name"] or match["name"] in names))


def find_module_effects(
    local_module_names: Collection[str],
    local_modules: Mapping[str, Program],
    statements: list[Statement],
) -> dict[str, Effect]:
    """Return the effect of importing each of `local_module_names`.

    The `local_modules` count as libraries if they hold only definitions, constants and known
    imports, and none of the submission's `statements` may rewrite them.
    """
    unknown_effects = dict.fromkeys(local_module_names, Effect.UNKNOWN)
    if not local_modules or any("/" in path for path in local_modules):
        return unknown_effects
    if any(re.search(r"\.py\b", statement.source) for statement in statements):
        return unknown_effects
    library_effects = unknown_effects | {
        path.removesuffix(".py"): Effect.LIBRARY for path in local_modules
    }
    analyzer = EffectAnalyzer([], library_effects)
    for statement in (
        statement for program in local_modules.values() for statement in program.statements
    ):
        is_unknown_import = (
            statement.role == "import" and Effect.UNKNOWN in analyzer.compute_effect(statement)
        )
        keeps_state = not statement.is_stateless or len(statement.usage.binds) > 1
        if (is_unknown_import or keeps_state) and not statement.main_guard_branch:
            return unknown_effects
    return library_effects
