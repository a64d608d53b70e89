import pytest

from tests.support.certificates import self_signed, server_context
from tests.support.load import driven_runner


@pytest.fixture(params=["own image", "stock image"])
async def runner(request):
    """Each test runs on uvloop with httptools, and on asyncio with h11."""
    async with driven_runner(stock_image=request.param == "stock image") as driver:
        yield driver


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    key, pem = self_signed(tmp_path_factory.mktemp("tls"), "DNS:shop.test")
    return server_context(key, pem), pem
