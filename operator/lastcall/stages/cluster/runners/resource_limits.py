"""Chooses requests and limits for lastcall's pods that a namespace's LimitRanges and quotas admit. Pure."""

import re
from decimal import ROUND_CEILING, Decimal

from lastcall.model.base import KubeObject
from lastcall.model.errors import InputError
from lastcall.objects.fields.paths import dig

# Set only where the namespace demands a limit, or would apply a default of its own.
FALLBACK_LIMITS = {"cpu": "500m", "memory": "512Mi"}
_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)([KMGTPE]i|[numkMGTPE]?)")
_FACTORS = {
    "": Decimal(1),
    **{suffix: Decimal(1000) ** -power for power, suffix in enumerate("mun", 1)},
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate("kMGTPE", 1)},
    **{f"{suffix}i": Decimal(1024) ** power for power, suffix in enumerate("KMGTPE", 1)},
}


def parse_quantity(text: object) -> Decimal:
    if not (match := _QUANTITY.fullmatch(str(text))):
        raise InputError(f"{text!r} is not a Kubernetes quantity")
    return Decimal(match[1]) * _FACTORS[match[2]]


def format_quantity(value: Decimal) -> str:
    if value % 1:
        return f"{(value * 1000).to_integral_value(ROUND_CEILING):f}m"
    suffix = next(
        each for each in ("Gi", "Mi", "Ki", "") if not each or (value and not value % _FACTORS[each])
    )
    return f"{int(value / _FACTORS[suffix])}{suffix}"


def fit_resources(wanted: KubeObject, limit_ranges: list[KubeObject], quotas: list[KubeObject]) -> KubeObject:
    """The `resources` nearest to the wanted ones for the only container of a pod."""
    bounds = [
        bound
        for limit_range in limit_ranges
        for bound in dig(limit_range, "spec", "limits") or []
        if bound["type"] in ("Container", "Pod")
    ]
    counted = {name for quota in quotas for name in dig(quota, "spec", "hard") or {}}
    requests, limits = dict(wanted.get("requests", {})), dict(wanted.get("limits", {}))
    for name, fallback in FALLBACK_LIMITS.items():
        lowest, highest, ratios, defaults = (
            [parse_quantity(bound[key][name]) for bound in bounds if name in bound.get(key, {})]
            for key in ("min", "max", "maxLimitRequestRatio", "default")
        )
        request = max([parse_quantity(requests.get(name, limits.get(name, 0))), *lowest])
        if highest or ratios or defaults or name in limits or f"limits.{name}" in counted:
            limit = min([max(parse_quantity(limits.get(name, fallback)), request), *highest])
            request = min(limit, max([request, *(_round_up(limit / ratio, name) for ratio in ratios)]))
            limits[name] = format_quantity(limit)
        if request:
            requests[name] = format_quantity(request)
    return wanted | {"requests": requests, "limits": limits}


def _round_up(value: Decimal, resource: str) -> Decimal:
    step = _FACTORS["m" if resource == "cpu" else "Mi"]
    return (value / step).to_integral_value(ROUND_CEILING) * step
