"""Objects that earlier releases stored. Never regenerate them."""

import json
from pathlib import Path

import pytest

from lastcall.controller.crds import DEFINITIONS

STORED = [
    json.loads(line)
    for path in Path(__file__).parent.glob("stored/*.jsonl")
    for line in path.read_text().splitlines()
]
BY_KIND = {each.resource.kind: each for each in DEFINITIONS}


def is_within(stored, opened):
    if isinstance(stored, dict):
        return all(name in opened and is_within(value, opened[name]) for name, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(opened) and all(map(is_within, stored, opened, strict=False))
    return stored == opened


@pytest.mark.parametrize("stored", STORED, ids=lambda each: f"{each['kind']} {each['metadata']['name']}")
def test_it_opens_whole(stored):
    assert is_within(stored, BY_KIND[stored["kind"]].model.model_validate(stored).model_dump(mode="json"))
