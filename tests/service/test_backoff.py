from faceocc_stream.service.backoff import Backoff


def test_backoff_grows_to_its_limit_and_starts_over_after_a_steady_spell():
    backoff = Backoff(first_s=1, longest_s=4, steady_s=10)
    for lasted_s, most_s in ((0, 1), (0, 2), (9, 4), (0, 4), (10, 1)):
        assert 0.75 * most_s <= backoff.wait_s(lasted_s) <= most_s
