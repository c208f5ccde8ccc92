from faceocc_stream.faces import similarity
from faceocc_stream.tracking.motion_model import assign


def test_assignment_takes_the_best_whole_and_leaves_out_the_distant():
    expected, found = ([similarity(1, x) for x in xs] for xs in ((0, 50, 2000), (30, 90, -900)))
    assert assign(expected, found, 2) == [(0, 0), (1, 1)]
