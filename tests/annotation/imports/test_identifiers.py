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
        ("u/jane's post, and @jane'll know", "[user]'s post, and [user]'ll know"),
        ("my snap is quietowl. ig: quietowl", "my snap is [user]. ig: [user]"),
        ("I'm quiet_owl on TikTok, username is quietowl ok", "I'm [user] on TikTok, username is [user] ok"),
        ("add me on Discord, it's QuietOwl", "add me on Discord, it's [user]"),
        ("my email is jane at example.org", "my email is [email]"),
        ("I work at example.org", "I work at [link]"),
        ("my blog is janedoe.me", "my blog is [link]"),
        ("see example.com.Thanks, or _example.org_", "see [link].Thanks, or _[link]_"),
        ("20123456 is my number, tlf. 20 12 34 57", "[phone] is my number, tlf. [phone]"),
        ("Born on 3 March 1990. DOB: 04/05/1991", "Born on [birth date]. DOB: [birth date]"),
        ("I live at 12 Alder Close, LS6 2AB", "I live at [address], [address]"),
        ("come to 4410 north birch ave apt 3 now", "come to [address] now"),
    ],
)
def test_details_are_masked_however_they_are_written(text, expected):
    assert masked(text) == expected


DETAILS_BY_PLACEHOLDER = {
    "[phone]": [
        *("555.201.0004 x12", "555-201-0004x12", "(555) 201-0004, ext. 204", "020 7946 0958 (extension 3)"),
        *(
            "(+44) 7700 900123",
            "44 7700 900123",
            "011 44 7700 900123",
            "0 7 7 0 0 9 0 0 1 2 3",
            "O77OO 9OO123",
        ),
        *("555_201_0004", "555*201*0004", "555 . 201 . 0004", "555\xb7201\xb70004", "1-800-555-HELP"),
        *("five five five two oh one 0004", "oh double seven double oh nine double oh one two three"),
        *(
            "98765 43210",
            "9123 4567",
            "555 0104",
            "(11) 91234-5678",
            "090-1234-5678",
            "0917 123 4567",
            "612 34 56 78",
        ),
        "\uff10\uff19\uff10\uff0d\uff11\uff12\uff13\uff14\uff0d\uff15\uff16\uff17\uff18",
    ],
    "[email]": [
        *(
            "jane.o\u2019leary@example.org",
            "jane@ example.org",
            "jane.doe @example.org",
            "jane\uff20example.org",
        ),
        *(
            "jane@example,com",
            "jane@example. com",
            "jane@example",
            "jane92 at example.org",
            "jane%40example.org",
        ),
        *("jane dot doe at example dot co dot nz", "jane underscore doe at example dot com", "jane at gmail"),
        *(
            "jane_at_example_dot_org",
            "jane <at> example <dot> org",
            "jane[@]example[.]org",
            "jane @ example . com",
        ),
        *("juana arroba example punto es", "jane at the rate example dot com", "jane at yahoo.co.in"),
    ],
    "[link]": [
        *(
            "www.jane.example",
            "jane.test/diary",
            "jane92.onion",
            "www.jane.nowhere",
            "janedoe.de",
            "janedoe.ca",
        ),
        *("jane-writes.blog", "jane.pages.dev", "janedoe.xyz", "example.org:8080", "192.0.2.7:8080/jane"),
        *("example dot com slash jane", "example[.]org/jane", "example .com/jane", "example . com / jane"),
        *(
            "https://example.org/Jane_(diary)",
            "hxxps://example.org/jane",
            "tg://resolve?domain=jane",
            "www dot example dot co dot uk",
        ),
    ],
    "[user]": [
        *(
            "u/JaneO'Leary",
            "@jane\\_O\u2019Leary",
            "o'leary#1234",
            "quiet-owl#1234",
            "@ jane_doe",
            "u/ jane_doe",
        ),
        *("u/jane.doe", "@j.doe", "\uff20jane"),
    ],
}


@pytest.mark.parametrize(
    ("placeholder", "detail"),
    [(placeholder, detail) for placeholder, details in DETAILS_BY_PLACEHOLDER.items() for detail in details],
)
def test_whole_of_a_contact_detail_is_masked_with_no_cue(placeholder, detail):
    assert masked(f"Try {detail}, if you like.") == f"Try {placeholder}, if you like."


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
        "I feel alone.online friends help.life is hard.im tired.no one cares about self-harm.it hurts",
        "I was sad . In the end it was ok .so I left at 10.today was the dot com crash, on the dot in May",
        "I stayed at home.it was bad. I am good at maths.My mum is at work . Come at 5 dot",
        "Breathe: one two three four five six seven eight nine, oh oh oh oh oh oh oh oh oh",
        "My insta is private. My Instagram is full of ads, I can't handle 24/7 news or YouTube on Facebook",
        "I deleted Facebook, Instagram, TikTok and WhatsApp. My username is embarrassing.",
        "Take 2 x 500mg, 1000 1500 or 800-1000 MG. It cost $100,250,1000s more. I was @ work",
        "Any 911/112/999 operator will help",
        "Take 50mg@night, or meet me@home for.example. I have $money problems",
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
