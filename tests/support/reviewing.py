"""What a reviewer does, through the API."""

from tests.support import cast


def case(person, study, number, query=""):
    return person.client.get(f"{person.api}items/{cast.item_numbered(study, number).pk}/case{query}").json()


def decide(person, opened, values, **more):
    body = {"seen": opened["seen"], "values": values, **more}
    return person.client.put(f"{person.api}items/{opened['id']}/case", body, content_type="application/json")


def queue(person, study):
    items = person.get("adjudicate").context["fetched"].data["items"]
    keys = dict(study.rounds.get().items.values_list("pk", "dialogue__key"))
    return [keys[item] for item in items]


def accept(person, rule, **scope):
    """Gives the batch's id."""
    response = person.post("batches", rule=rule, **scope)
    assert (response.status_code, response.json().get("state")) == (200, "done"), response.content
    return response.json()["id"]


def undo(person, batch):
    return person.client.delete(f"{person.api}batches/{batch}").json()["undone"]


def send_back(person, study, number, to="annotators"):
    return person.post(f"items/{cast.item_numbered(study, number).pk}/messages", to=to)
