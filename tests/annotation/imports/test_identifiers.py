"""What is found by its form alone."""

import pytest

from annotation.imports.mapping import Mapping
from annotation.imports.masked_spans import MaskedText, Replacement
from annotation.imports.masking import Masker


def masked(text, **mapping):
    return Masker(Mapping(masks=["all"], **mapping)).mask_text(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("my number is...555-201-0004", "my number is...[phone]"),
        ("555-201-0004 555-201-0005", "[phone] [phone]"),
        ("555 201 0004 555 201 0005", "[phone] [phone]"),
        ("07700 900123/07700 900124", "[phone]/[phone]"),
        ("+44 (0)20 7946 0958 24/7", "[phone] 24/7"),
        ("her mobile (07700 900123) is off", "her mobile ([phone]) is off"),
        ("try this one-07700 900123", "try this one-[phone]"),
        ("It is 8 (912) 345-67-89", "It is [phone]"),
        ("tel:+61491570156", "tel:[phone]"),
        ("555\u2011201\u20110004", "[phone]"),
        ("See Facebook.com/jane.doe, or youtu.be/x.", "See [link], or [link]."),
        ("it is...example.org/a\\_b", "it is...[link]"),
        ("[my blog](https://example.org/me)", "[my blog]([link])"),
        ("Ask U/name or u/jane\\_doe.", "Ask [user] or [user]."),
        ("my insta is quiet_owl9, or owl#1234", "my insta is [user], or [user]"),
        ("it is...jane\\_doe@example.org!", "it is...[email]!"),
        ("jane [at] example [dot] org or jane at example dot com", "[email] or [email]"),
        ("Born on 3 March 1990. DOB: 04/05/1991", "Born on [birth date]. DOB: [birth date]"),
        ("I live at 12 Alder Close, LS6 2AB", "I live at [address], [address]"),
        ("come to 4410 north birch ave apt 3 now", "come to [address] now"),
    ],
)
def test_details_are_masked_however_they_are_written(text, expected):
    assert masked(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "I take 100-1000 mg, or 250-1125mg, or 37.5-112.5",
        "We meet 10.30-11.30 or 0900-1700, on 14.03.2020 10.30",
        "Call me 10.30-11.30 or on 2020-03-14",
        "It went 100 200 300 400, then 1 2 3 4 5 6 7 8 9 10",
        "I owe 1,250,000,000 or $123456789, 2019 2020 2021",
        "I gave up.so what? It hurts.It does. him and/or her @ 5, or @5pm",
        "It is 5 minutes down the road, a 2 hour drive. We met on 3 March 1990.",
        "2020-03-14 10:30:00.123456+00:00",
        "00:01:02.500 --> 00:01:04.000",
    ],
)
def test_doses_ranges_times_and_plain_words_are_left_alone(text):
    assert masked(text) == text


def test_owner_keeps_one_string_and_adds_another():
    text = "Ring 0808 157 0123, not 07700 900123. Little  BEAR, bearing up? 我叫小明"
    assert (
        masked(text, keep=["0808 157 0123"], hide=["little bear", "bear", "小明"])
        == "Ring 0808 157 0123, not [phone]. [hidden], bearing up? 我叫[hidden]"
    )


def test_every_span_of_a_text_with_many_masks_stays_on_its_word():
    count = 5_000
    text = MaskedText("@ab sad " * count, [Replacement(8 * n, 8 * n + 3, "[user]") for n in range(count)])
    assert {text.text[slice(*text.moved(8 * n + 4, 8 * n + 7))] for n in range(count)} == {"sad"}
