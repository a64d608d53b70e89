import pytest


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """An empty current folder."""
    (tmp_path / "repo").mkdir()
    monkeypatch.chdir(tmp_path / "repo")
    return tmp_path / "repo"
