from uuid import uuid4

from hypothesis import given
from hypothesis import strategies as st

from evals.engine.capacity import Capacity


def test_a_newcomer_gets_its_share_as_the_running_cases_end():
    capacity = Capacity(64)
    huge = capacity.join(uuid4())
    assert capacity.share(huge, 256, 0) == 64
    small = capacity.join(uuid4())
    assert capacity.share(small, 8, 0) == 0
    assert capacity.share(huge, 256, 50) == 56
    assert capacity.share(small, 8, 0) == 8


def test_a_second_job_for_an_execution_gets_a_reservation_only_once_the_first_is_leaving():
    capacity, execution_id = Capacity(4), uuid4()
    first = capacity.join(execution_id)
    assert capacity.join(execution_id) is None
    first.leaving = True
    assert capacity.join(execution_id)


@given(st.integers(1, 50), st.lists(st.tuples(st.integers(0, 3), st.integers(0, 80))))
def test_jobs_together_never_pass_the_limit(limit, asks):
    capacity = Capacity(limit)
    reservations = [capacity.join(uuid4()) for _ in range(4)]
    shares = [0] * 4
    for index, wanted in asks:
        shares[index] = capacity.share(reservations[index], wanted, 0)
        assert shares[index] <= wanted
        assert sum(shares) <= limit
