import pytest

from faceocc_stream.service.worker.channel import Watch


@pytest.mark.parametrize(
    ("cpu_share", "hung"), [(0, True), (0.02, False), (1, True)], ids=["blocked", "starved", "spinning"]
)
def test_a_starved_thread_is_not_taken_for_a_hung_one(cpu_share, hung):
    watch = Watch(15)
    verdicts = [watch.tick(100 + cpu_share * second) for second in range(60)]
    assert (any(verdicts[:15]), verdicts[17], verdicts[-1]) == (False, hung, hung)
