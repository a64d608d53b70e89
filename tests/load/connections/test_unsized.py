import pytest

from lastcall.load.connections.unsized import UnsizedReplies


@pytest.mark.parametrize(
    ("sizes", "reply", "cut", "suspect"),
    [
        ([9, 9, 9], (4, 1.0), True, True),
        ([9, 9, 9], (9, 0.1), False, False),
        ([9, 9, 9], (8, 2.0), False, True),
        ([9], (4, 1.0), False, True),
        ([9, 50, 20], (12, 1.0), False, True),
        ([9, 50, 20], (12, 1.9), False, False),
        ([], (9, 2.0), False, True),
    ],
)
def test_a_reply_without_a_length_is_compared_with_earlier_ones_of_two_seconds(sizes, reply, cut, suspect):
    earlier = UnsizedReplies()
    for size in sizes:
        earlier.add(size, 2.0)

    assert (earlier.is_cut(*reply), earlier.may_be_cut(*reply)) == (cut, suspect)
