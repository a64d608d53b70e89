import pytest

from lastcall.load.lanes import stalls


def test_own_work_is_told_from_time_without_a_cpu(monkeypatch):
    clocks = {"wall": 0, "cpu": 0}
    monkeypatch.setattr(stalls, "monotonic", lambda: clocks["wall"])
    monkeypatch.setattr(stalls, "process_time", lambda: clocks["cpu"])
    watched = stalls.Stalls()
    clocks.update(wall=10, cpu=0)
    assert (watched.lost_since(4), watched.worked_since(4)) == (6, 0)
    clocks.update(wall=10.03, cpu=0)
    assert watched.lost_since(10) == 0
    clocks.update(wall=30.03, cpu=20)
    assert watched.lost_since(4) == pytest.approx(26)
    assert watched.worked_since(4) == pytest.approx(20)
