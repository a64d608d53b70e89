"""Label selectors, as the API server evaluates them."""

import re
from collections.abc import Mapping

from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError

_TERM = re.compile(
    r"\s*(?:(?P<absent>!)\s*)?(?P<key>[\w./-]+)"
    r"(?:\s*(?P<sign>==|!=|=)\s*(?P<value>[\w.-]*)|\s+(?P<word>in|notin)\s*\((?P<values>[\w.,\s-]*)\))?"
    r"\s*(?:,|$)"
)


def matches(selector: KubeObject | None, labels: Mapping[str, str]) -> bool:
    """An absent or empty selector matches everything."""
    if not selector:
        return True
    return (selector.get("matchLabels") or {}).items() <= labels.items() and all(
        _holds(expression, labels) for expression in selector.get("matchExpressions") or ()
    )


def _holds(expression: KubeObject, labels: Mapping[str, str]) -> bool:
    value = labels.get(expression.get("key", ""))
    listed = value in (expression.get("values") or ())
    outcomes = {"In": listed, "NotIn": not listed, "Exists": value is not None, "DoesNotExist": value is None}
    return outcomes.get(expression.get("operator", ""), False)


def parse_selector(text: str) -> KubeObject:
    """Read the form that `kubectl -l` takes."""
    expressions = []
    position = 0
    while position < len(text):
        term = _TERM.match(text, position)
        if not term or (term["absent"] and (term["sign"] or term["word"])):
            raise InputError(f"cannot read the label selector from {text[position:]!r}")
        if term["sign"]:
            operator, values = "NotIn" if term["sign"] == "!=" else "In", [term["value"]]
        elif term["word"]:
            operator = "In" if term["word"] == "in" else "NotIn"
            values = [value.strip() for value in term["values"].split(",")]
        else:
            operator, values = "DoesNotExist" if term["absent"] else "Exists", []
        expressions.append({"key": term["key"], "operator": operator, "values": values})
        position = term.end()
    return {"matchExpressions": expressions}
