r"""The grammar of typed mathematics, parsed by recursive descent.

    entries  = equation {"," equation}
    equation = sum {"=" sum}
    sum      = term {("+" | "-") term}
    term     = signed {"*" signed | "/" signed | factor}
    signed   = {"+" | "-"} (mixed number | factor)
    factor   = atom ["!" | transpose | "%" | "°"] ["^" {"+" | "-"} factor]
    atom     = number | name | bracket entries bracket | "|" sum "|"
             | ("\frac" | "\binom") argument argument
             | function ["_" atom] ["^" atom] (bracket entries bracket | factor {factor})

Some text has two usual readings, such as 1/2x, e^2x, √2x and sin x/2. Each kind of ambiguity has
a name, and a text is parsed once for each combination of the kinds that it holds.
"""

import re
from collections.abc import Callable, Collection
from itertools import combinations

from grader.parsing.notation.tokens import Token, tokenize
from grader.parsing.notation.tree import FUNCTIONS, Node, NotationError, Tree

MAX_DEPTH = 40
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_LEAVES = ("number", "variable", "constant")
_ARITY = dict.fromkeys(("log", "root", "binomial", "max", "min"), 2)
_MIXED_NUMBER = re.compile(  # of tokens joined by spaces
    r"\d+ (?:\w?frac (?:\{ (\d+) \} |(\d) ?)(?:\{ (\d+) \}|(\d))|(\d+) / (\d+)) (?![\^!])"
)
_UNITS: dict[str, Tree] = {"%": 0.01, "°": Node("/", ("pi", 180.0))}
_END = Token("end", "")


def parse_readings(text: str, variables: Collection[str] = ()) -> list[Tree]:
    """Return a tree for each usual reading of `text`, the conventional one first.

    `variables` are normalized names. Raises `NotationError` if `text` is outside the grammar.
    """
    readings: list[Tree] = []
    errors = []
    tokens = tokenize(text, variables)
    for tokenization in [tokens, *([tokenize(text, variables, True)] if "a" in variables else [])]:
        ambiguities: set[str] = set()
        size = 0
        while size <= len(ambiguities):
            for alternatives in combinations(sorted(ambiguities), size):
                try:
                    readings.append(_Parser(tokenization, alternatives, ambiguities).parse_text())
                except NotationError as error:
                    errors.append(error)
            size += 1
    if not readings:
        raise errors[0]
    return list(dict.fromkeys(readings))


def _build_node(operator: str, *operands: Tree) -> Node:
    return Node(operator, operands)


def _get_entries(tree: Tree) -> tuple[Tree, ...]:
    return tree.operands if isinstance(tree, Node) and tree.operator == "list" else (tree,)


class _Parser:
    def __init__(
        self, tokens: list[Token], alternatives: Collection[str], ambiguities: set[str]
    ) -> None:
        """Kinds in `alternatives` get their second reading. Those met go in `ambiguities`."""
        self._tokens = [*tokens, _END, _END]
        self._alternatives, self._ambiguities = alternatives, ambiguities
        self._index = self._depth = 0
        self._is_in_bars = False

    @property
    def _next(self) -> Token:
        return self._tokens[self._index]

    def _accept(self, *kinds: str) -> Token | None:
        """Consume and return the next token if it is one of `kinds`."""
        if self._next.kind not in kinds:
            return None
        self._index += 1
        return self._tokens[self._index - 1]

    def _require_token(self, *kinds: str) -> Token:
        """Consume and return the next token. Raises `NotationError` unless it is one of `kinds`."""
        if token := self._accept(*kinds):
            return token
        problem = "ends too soon" if self._next is _END else f"has {self._next.text[:20]!r}"
        raise NotationError(f"It cannot be read: it {problem}.")

    def _is_alternative(self, ambiguity: str) -> bool:
        """Record that `ambiguity` was met, and return whether to take its second reading."""
        self._ambiguities.add(ambiguity)
        return ambiguity in self._alternatives

    def _is_at_factor(self) -> bool:
        """Whether the next token starts a factor of an implied product."""
        kind = self._next.kind
        if kind == "|" and self._is_in_bars:  # |2|x| - 1|
            return self._tokens[self._index + 1].kind in _LEAVES and self._is_alternative("bars")
        if kind == "number":
            return self._tokens[self._index - 1].kind != "number"
        return kind in (*_LEAVES, *_BRACKETS, "|", "function", "frac", "binom")

    def _extend_product(self, tree: Tree, is_included: Callable[[], bool]) -> Tree:
        """Multiply `tree` by the juxtaposed factors for which `is_included` holds."""
        while self._is_at_factor() and is_included():
            tree = _build_node("*", tree, self._parse_factor())
        return tree

    def _is_adjacent_leaf(self) -> bool:
        return self._next.kind in _LEAVES and not self._next.follows_space

    def parse_text(self) -> Tree:
        return self._parse_entries("end")

    def _parse_entries(self, closing: str) -> Tree:
        """Parse comma-separated entries up to the token `closing`. One alone is not a list."""
        was_in_bars, self._is_in_bars = self._is_in_bars, False
        entries: list[Tree] = []
        has_comma = False
        while self._next.kind != closing or not (entries or closing == "]"):
            entries.append(self._parse_equation())
            if not self._accept(","):
                break
            has_comma = True
            if self._next.kind == "number" and re.match(r"0\d", self._next.text):  # 1,000,000
                self._require_token()
        self._require_token(closing)
        self._is_in_bars = was_in_bars
        is_row = closing == "]" and (not entries or _get_entries(entries[0]) != (entries[0],))
        is_list = has_comma or is_row
        return _build_node("list", *entries) if is_list else entries[0]

    def _parse_equation(self) -> Tree:
        tree = self._parse_sum()
        return _build_node("=", tree, self._parse_sum()) if self._accept("=") else tree

    def _parse_sum(self) -> Tree:
        tree = self._parse_term()
        while operator := self._accept("+", "-"):
            tree = _build_node(operator.kind, tree, self._parse_term())
        return tree

    def _parse_term(self) -> Tree:
        tree = self._parse_signed(self._parse_mixed_number)
        while True:
            if self._accept("*"):
                tree = _build_node("*", tree, self._parse_signed(self._parse_mixed_number))
            elif self._accept("/"):
                divisor = self._extend_product(
                    self._parse_signed(self._parse_mixed_number),
                    lambda: not self._next.follows_space and self._is_alternative("divisor"),
                )
                tree = _build_node("/", tree, divisor)
            elif self._is_at_factor():
                tree = _build_node("*", tree, self._parse_factor())
            else:
                return tree

    def _parse_signed(self, parse_operand: Callable[[], Tree]) -> Tree:
        is_negative = False
        while sign := self._accept("+", "-"):
            is_negative ^= sign.kind == "-"
        return _build_node("negate", parse_operand()) if is_negative else parse_operand()

    def _parse_mixed_number(self) -> Tree:
        """Parse a factor, and add a proper fraction that follows a whole number."""
        ahead = " ".join(token.text for token in self._tokens[self._index : self._index + 9])
        match = _MIXED_NUMBER.match(ahead)
        terms = [int(digits) for digits in match.groups() if digits] if match else [0, 0]
        if terms[0] >= terms[1]:
            return self._parse_factor()
        whole, fraction = self._parse_atom(), self._parse_atom()
        if isinstance(fraction, float) and self._accept("/"):
            fraction = _build_node("/", fraction, self._parse_atom())
        return _build_node("+", whole, fraction)

    def _parse_factor(self) -> Tree:
        tree = self._parse_atom()
        if postfix := self._accept("!", "transpose"):
            tree = _build_node("factorial" if postfix.kind == "!" else "transpose", tree)
        elif isinstance(tree, float) and (unit := self._accept(*_UNITS)):
            if self._is_at_factor() and unit.kind == "%":  # 10 % 3 is a remainder
                self._require_token()
            # The prompt may ask for percent or degrees, but sin 30° has one value.
            if self._depth or not self._is_alternative("unit"):
                tree = _build_node("*", tree, _UNITS[unit.kind])
        if not self._accept("^"):
            return tree
        self._depth += 1
        is_bare = self._next.kind not in _BRACKETS
        exponent = self._parse_signed(self._parse_factor)
        if is_bare and (tree == "e" or isinstance(tree, float)):
            exponent = self._extend_product(
                exponent, lambda: self._is_adjacent_leaf() and self._is_alternative("exponent")
            )
        self._depth -= 1
        return _build_node("^", tree, exponent)

    def _parse_atom(self) -> Tree:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise NotationError(f"It cannot be read: it is nested over {MAX_DEPTH} levels deep.")
        token = self._require_token(*_LEAVES, *_BRACKETS, "|", "function", "frac", "binom")
        tree: Tree = float(token.text) if token.kind == "number" else token.text
        if token.kind in _BRACKETS:
            tree = self._parse_entries(_BRACKETS[token.kind])
        elif token.kind == "|":
            was_in_bars, self._is_in_bars = self._is_in_bars, True
            tree = _build_node("abs", self._parse_sum())
            self._require_token("|")
            self._is_in_bars = was_in_bars
        elif token.kind in ("frac", "binom"):
            operator = "/" if token.kind == "frac" else "binomial"
            tree = _build_node(operator, self._parse_macro_argument(), self._parse_macro_argument())
        elif token.kind == "function":
            tree = self._parse_root() if token.text == "sqrt" else self._parse_call(token.text)
        self._depth -= 1
        return tree

    def _parse_macro_argument(self) -> Tree:
        r"""Parse a LaTeX macro's argument, which without braces is one digit, as in \frac12."""
        token = self._next
        if token.kind == "number" and token.text.isdigit() and len(token.text) > 1:
            self._tokens[self._index] = Token("number", token.text[1:])
            return float(token.text[0])
        return self._parse_atom()

    def _parse_root(self) -> Tree:
        """Parse what follows `sqrt`: an optional [index], and the radicand."""
        if self._next.kind not in _BRACKETS:
            radicand = self._extend_product(
                self._parse_factor(),
                lambda: self._is_adjacent_leaf() and self._is_alternative("radicand"),
            )
            return _build_node("sqrt", radicand)
        is_index = self._next.kind == "["
        first = self._parse_atom()
        if is_index and self._is_at_factor():
            return _build_node("root", self._parse_atom(), first)
        return _build_node("sqrt", first)

    def _parse_call(self, name: str) -> Tree:
        """Parse the base, power and arguments that follow the function `name`."""
        base = [self._parse_atom()] if name == "log" and self._accept("_") else []
        power = self._parse_signed(self._parse_atom) if self._accept("^") else None
        if power == _build_node("negate", 1.0):
            name, power = f"arc{name}", None
        is_bracketed = self._next.kind in _BRACKETS
        argument = self._parse_atom() if is_bracketed else self._parse_argument(name)
        arguments = [*_get_entries(argument), *base]
        if len(arguments) == 1:
            name = {"log": "ln", "root": "sqrt"}.get(name, name)
        count = min(len(arguments), 2) if name in ("max", "min") else len(arguments)
        if name not in FUNCTIONS or count != _ARITY.get(name, 1):
            raise NotationError(f"It cannot be read: {name} has the wrong arguments.")
        call = _build_node(name, *arguments)
        return call if power is None else _build_node("^", call, power)

    def _parse_argument(self, function: str) -> Tree:
        """Parse the unbracketed argument of `function`, up to the next function or operator."""
        start = self._index

        def is_included() -> bool:
            if self._next.kind == "function" and self._next.text != "sqrt":
                return False
            kinds = [token.kind for token in self._tokens[start : self._index]]
            is_unambiguous = self._is_adjacent_leaf() or function not in (
                "ln",
                "log",
            )  # ln 2 x may be x ln 2
            if (
                "variable" not in kinds and self._next.kind in _LEAVES and is_unambiguous
            ):  # sin 2 pi x
                return True
            # sin 2(x + 1) and cos w t, but not sin x (x + 1) or cos x e^x
            is_usual = "variable" not in kinds or kinds[-1] == self._next.kind == "variable"
            return is_usual != self._is_alternative("argument")

        tree = self._extend_product(self._parse_signed(self._parse_mixed_number), is_included)
        slash, divisor = self._tokens[self._index : self._index + 2]
        is_ambiguous = slash.kind == "/" and not slash.follows_space and divisor.kind == "number"
        if is_ambiguous and self._is_alternative("quotient") and self._accept("/"):
            return _build_node("/", tree, self._parse_factor())
        return tree
