import pytest

from tests.support.certificates import self_signed, server_context
from tests.support.load import driven_runner


@pytest.fixture
async def runner():
    async with driven_runner() as driver:
        yield driver


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    key, pem = self_signed(tmp_path_factory.mktemp("tls"), "DNS:shop.test")
    return server_context(key, pem), pem
