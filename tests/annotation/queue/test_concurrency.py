import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection

from annotation.models import Answer
from tests.support import cast
from tests.support.site import Remote


def at_once(actions):
    barrier = Barrier(len(actions))

    def run(action):
        barrier.wait()
        try:
            return action()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))


def test_three_requests_at_once_for_one_item_give_two_leases(transactional_db):
    for attempt in range(5):
        team = cast.people(cast.study(cast.dialogues(1), slug=f"race-{attempt}"))
        assert sum(item is not None for item in at_once([person.next for person in team])) == 2


def test_one_member_in_four_tabs_gets_one_slot_and_gives_one_answer(transactional_db):
    study = cast.study(cast.dialogues(5))
    tabs = cast.people(study, "AAAA")
    items = at_once([tab.next for tab in tabs])
    assert len({item["id"] for item in items}) == 1
    responses = at_once([lambda tab=tab: tab.submit(items[0], token="same") for tab in tabs])
    assert ([response.status_code for response in responses], Answer.objects.count()) == ([200] * 4, 1)


def test_eight_annotators_on_2000_items_lose_and_double_nothing_while_a_model_reranks(site):
    study = cast.study(cast.dialogues(2_000, reference=None))

    def work(name, remote):
        chance = random.Random(name)
        acknowledged = []
        reply = remote.post("queue", want=3)
        on_hand = reply["items"]
        while on_hand or reply["state"] != "done":
            if on_hand:
                item = on_hand.pop(0)
                value = chance.choice([1, 2])
                path = f"leases/{item['id']}/answer"
                next_params = {"want": 3, "holding": [i["id"] for i in on_hand]}
                reply = remote.post(path, values={"1": value}, token="t", next=next_params)
                if chance.random() < 0.05:
                    assert remote.post(path, values={"1": value}, token="t") == {
                        "kept_aside": reply["kept_aside"]
                    }
                if not reply["kept_aside"]:
                    acknowledged.append((f"d{cast.number_of(item)}", name, ["Mild", "Severe"][value - 1]))
            else:
                reply = remote.post("queue", want=3)
            on_hand = [held_item for held_item in on_hand if held_item["id"] not in reply["lost"]] + reply[
                "items"
            ]
        return acknowledged

    remotes = {name: Remote(site.url, cast.Person(study, name)) for name in "ABCDEFGH"}
    results = at_once([lambda pair=pair: work(*pair) for pair in remotes.items()])

    stored = [
        (line["id"], a["annotator"], a["value"]) for line in cast.exported(study) for a in line["answers"]
    ]
    assert sorted(stored) == sorted(answer for result in results for answer in result)
    assert Counter(Counter(key for key, _, _ in stored).values()) == {2: 2_000}
    assert len({(key, name) for key, name, _ in stored}) == 4_000
    assert not study.jobs.filter(state="failed").exists()
