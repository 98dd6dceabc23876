from tests.support.storm import Storm

COUNTS = [
    "lost",
    "doubled",
    "over_overlap",
    "server_errors",
    "deadlocks",
    "left_after_erasure",
    "failed_jobs",
]
NAMES = ["stuck", "absent_parts", "failed_requests", "failures"]


def test_nothing_is_lost_or_doubled_while_each_part_is_killed_and_dialogues_are_removed(tmp_path):
    figures = Storm(tmp_path, annotators=6, answers=300, rounds=1, removals=8).run()
    assert {name: figures[name] for name in COUNTS + NAMES if figures[name]} == {}
    assert figures["answers"] >= 300 and figures["resent"] and figures["finished_jobs"]
    assert figures["erased"] and figures["undos_tried"]
