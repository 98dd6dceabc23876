from tests.support.storm import Storm


def test_nothing_is_lost_or_doubled_while_each_part_is_killed(tmp_path):
    found = Storm(tmp_path, annotators=6, answers=300, rounds=1).run()
    assert found["answers"] >= 300 and found["resent"] and found["finished_jobs"]
    assert [found[name] for name in ("lost", "doubled", "over_overlap", "stuck_jobs", "failed_jobs")] == [
        0
    ] * 5
