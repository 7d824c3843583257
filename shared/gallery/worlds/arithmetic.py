"""Checks the sums in a line of reasoning. Nothing is executed."""

import ast
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction

SIGNS: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
PLAIN_SIGNS = str.maketrans("×÷−–[]", "*/--()", "$")
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_EQUATION = re.compile(r"([-+*/() \d.]+)= *(-?\d+(?:\.\d+)?)(?![\d%]|\.\d| *[-+*/(^]|x\b| +x | \d)")


def value_of(expression: str) -> Fraction | None:
    """None unless it is numbers, the four signs and brackets."""

    def value(node: ast.expr) -> Fraction:
        if isinstance(node, ast.Constant):
            return Fraction(str(node.value))
        if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
            return SIGNS[_OPERATORS[type(node.op)]](value(node.left), value(node.right))
        raise ValueError

    if re.fullmatch(r"[0-9+\-*/(). ]{1,100}", expression):
        with suppress(SyntaxError, ValueError, ZeroDivisionError):
            return value(ast.parse(expression.strip(), mode="eval").body)
    return None


def adds_up(text: str) -> bool:
    """False if a plain sum in the text, such as 3 * 4 = 13, is wrong by more than rounding."""
    plain = re.sub(r"(?<=\d),(?=\d{3})", "", text.translate(PLAIN_SIGNS))
    plain = re.sub(r"(?<=[\d)]) x (?=[\d(])", " * ", plain)
    for found in _EQUATION.finditer(plain):
        left, right = found.groups()
        is_whole = left.startswith(" ") or plain[: found.start()][-1:] in ("", "\n", "=")
        value = value_of(left) if is_whole and set(left) & set(SIGNS) else None
        last_place = Fraction(1, 10 ** len(right.partition(".")[2]))
        if value is not None and abs(value - Fraction(right)) >= last_place:
            return False
    return True
