import os
import time

import pytest

from faceocc_stream.errors import FaceoccError
from faceocc_stream.parallel import spread


def work(item, advance):
    if item == "crash":
        os._exit(1)
    if item == "error":
        raise FaceoccError("bad item")
    time.sleep(item)
    advance(1)
    return item, os.getpid()


def test_results_come_in_order_from_other_processes_with_all_progress():
    items, progress = [0.2, *[0] * 40, 0.01], []
    results, processes = zip(*spread(work, items, 2, progress.append), strict=True)
    assert list(results) == items
    assert os.getpid() not in processes
    assert sum(progress) == len(items)


@pytest.mark.parametrize(("item", "cause"), [("crash", "worker process died"), ("error", "bad item")])
def test_a_failure_is_one_error_and_does_not_wait_for_the_rest(item, cause):
    with pytest.raises(FaceoccError, match=cause):
        list(spread(work, [item, 3600, 3600], 2, lambda amount: None))
