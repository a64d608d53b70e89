import pkgutil

import pytest
from pydantic import ValidationError

from lastcall.load import protocols
from lastcall.model import wire
from lastcall.model.traffic import PROTOCOLS, LoadSpec, RequestSpec, Route
from lastcall.model.validation import parse

ROUTE = Route(name="web", origin="http://web", addresses=[])


@pytest.mark.parametrize(
    "command",
    [
        wire.Ping(),
        wire.Check(routes=[ROUTE], request=RequestSpec(headers={"x_key": "é\n"}, expect=[404])),
        wire.Start(spec=LoadSpec(routes=[ROUTE], request=RequestSpec(slow_path="/slow"), duration=1)),
    ],
)
def test_a_command_arrives_as_it_was_sent(command):
    assert wire.decode_command(wire.encode(command)) == command


@pytest.mark.parametrize(
    "fields",
    [{"method": "get"}, {"slowPath": "x"}, {"timeout": float("nan")}, {"expect": [99]}, {"unknown": 1}],
)
def test_a_users_request_is_validated(fields):
    with pytest.raises(ValidationError):
        parse(RequestSpec, fields)


def test_each_protocol_module_is_an_option():
    assert sorted(PROTOCOLS) == sorted(module.name for module in pkgutil.iter_modules(protocols.__path__))
