"""Forms that a browser would refuse to send."""

import re

import pytest

from annotation.models import Role
from tests.support import cast
from tests.test_roles import ROUTES, World

pytestmark = pytest.mark.django_db

REQUIRED_SELECT = re.compile(r"<select[^>]* required[^>]*>.*?</select>", re.S)
# An empty option with words of its own is a real choice, unlike Django's placeholder of dashes.
EMPTY_CHOICE = re.compile(r'<option value=""[^>]*>\s*\w')


def test_no_required_select_offers_a_real_choice_with_an_empty_value():
    world = World("study")
    admin = cast.Person(world.study, "admin", Role.OWNER)
    admin.user.is_superuser = True
    admin.user.save()
    for name, (_, methods, _) in ROUTES.items():
        if "get" not in methods or name.startswith("api-"):
            continue
        response = admin.client.get(world.url(name))
        if response.get("Content-Type", "").startswith("text/html"):
            for select in REQUIRED_SELECT.findall(response.getvalue().decode()):
                assert not EMPTY_CHOICE.search(select), name
