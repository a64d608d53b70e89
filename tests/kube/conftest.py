import pytest

from tests.support.api_servers import RecordingServer


@pytest.fixture
async def api(tmp_path):
    async with RecordingServer(tmp_path).serving() as server:
        yield server
