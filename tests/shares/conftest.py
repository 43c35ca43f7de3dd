import pytest

from .history import History, job


@pytest.fixture
def history(db):
    return History()


@pytest.fixture
def quarrel(history):
    """Two queues with equal guarantees.

    hours   a holds   b holds   entitled   a borrows and b is denied
    0-1     80        20        80, 20     0
    1-2     80        20        50, 50     30     (this poll is repeated)
    2-3     60        40        50, 50     10
    3-6     a gap
    6-7     60        40        50, 50     10
    7-8     50        50        50, 50     0
    """
    history.poll(0, job("a1", 60), job("a2", 20), job("b1", 20))
    for _ in range(2):
        history.poll(1, job("a1", 60), job("a2", 20), job("b1", 20, 60))
    for at in (2, 3):
        history.poll(at, job("a1", 60), job("a2", 0, 20), job("b1", 40, 40))
    history.fail(4)
    history.poll(6, job("a1", 60), job("a2", 0, 20), job("b1", 40, 40))
    for at in (7, 8):
        history.poll(at, job("a1", 50), job("a2", 0, 20), job("b1", 50, 30))
    return history
