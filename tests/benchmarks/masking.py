"""How many planted details an import masks, and how much else.

It reports on the held-out forms. BENCHMARK_FORMS=development uses the others. Both print what was missed.
"""

import json
import os
import random
import re
from collections import Counter

from annotation.imports.identifiers.entities import EntityCache
from annotation.imports.identifiers.kinds import CONTACTS
from annotation.imports.mapping import Mapping
from annotation.imports.masking import Masker
from annotation.imports.records import Record
from tests.benchmarks import _planted
from tests.support import data

PLANTS = dict.fromkeys(CONTACTS, 1_000) | {
    "people": 500,
    "places": 60,
    "organisations": 60,
    "birthdates": 200,
    "addresses": 200,
}
UNTOUCHED_WORDS = 15_000
# Texts that take a plant are short, so that the model's time goes on many plants.
MAX_HOST_WORDS = 40
# This share of names is written in lower case, as in a chat.
LOWER_CASE_SHARE = 0.25
MODEL_KINDS = ("people", "places", "organisations")


def real_texts(forms):
    """Reddit posts and replies, support chats and counselling transcripts. Each set of forms gets its own half."""
    posts = data.table("epitome/emotional-reactions-reddit.csv")
    chats = json.loads((data.DATA / "esconv/FailedESConv.json").read_text())
    corpora = [
        {row[column] for row in posts for column in ("seeker_post", "response_post")},
        {turn["content"].strip() for chat in chats for turn in chat["dialog"]},
        {row["utterance_text"] for row in data.table("annomi/AnnoMI-full.csv")},
    ]
    return [sorted(filter(None, corpus))[forms.seed % 2 :: 2] for corpus in corpora]


def made_up(pattern, forms, rng):
    words_by_slot = {
        "first": forms.first_names,
        "lower": forms.first_names.lower(),
        "last": forms.last_names,
        "word": forms.words,
    }

    def fill(match):
        if match[0] in "#N":
            return str(rng.randint(2 if match[0] == "N" else 0, 9))
        return rng.choice(words_by_slot[match[1]].split())

    # A # before N is the one in a Discord name, and the N of a word or of "N. Birch" is a letter.
    return re.sub(r"\{(\w+)\}|#(?!N###|top)|N(?=th|\.\d|[^A-Za-z.]|$)", fill, pattern)


def masked_characters(masker, text):
    """Masks the text as a dialogue's turn, and returns the kind of mask at each offset that has one."""
    kind_by_offset = {}

    def note(place, masked_text, mention):
        kind_by_offset.update(dict.fromkeys(range(mention.start, mention.end), mention.kind))

    masker.on_mention = note
    masker.mask(Record("", "", [{"role": "seeker", "text": text}]))
    return kind_by_offset


def plant(kind, forms, hosts, rng):
    """Returns a real text with a sentence put between two of its own, and where that sentence's detail is."""
    patterns, sentences = forms.details[kind]
    detail = made_up(rng.choice(patterns), forms, rng)
    opening, closing = rng.choice(sentences).split("{}")
    if "<<" in detail:
        opening, detail, closing = re.split("<<|>>", detail)
    is_lower_case = kind in MODEL_KINDS and rng.random() < LOWER_CASE_SHARE
    if is_lower_case:
        opening, detail, closing = opening.lower(), detail.lower(), closing.lower()
    host = rng.choice(rng.choice(hosts))
    cut = rng.choice([0, len(host), *(match.end() for match in re.finditer(r"[.!?] ", host))])
    before = f"{host[:cut].rstrip()} {opening}".lstrip()
    text = f"{before}{detail}{closing} {host[cut:]}".rstrip()
    return text, range(len(before), len(before) + len(detail)), is_lower_case


def run():
    is_development = os.environ.get("BENCHMARK_FORMS") == "development"
    forms = _planted.DEVELOPMENT if is_development else _planted.HELD_OUT
    rng = random.Random(forms.seed)
    corpora = real_texts(forms)
    hosts = [[text for text in corpus if len(text.split()) <= MAX_HOST_WORDS] for corpus in corpora]
    with_model = Masker(Mapping(masks=["all"]), find_entities=EntityCache())
    without_model = Masker(Mapping(masks=["all"]))

    outcomes = {}
    for kind, count in PLANTS.items():
        for _ in range(count):
            text, offsets, is_lower_case = plant(kind, forms, hosts, rng)
            masked = masked_characters(with_model if kind in MODEL_KINDS else without_model, text)
            # A detail counts only if none of its letters and digits is left.
            is_masked = all(offset in masked for offset in offsets if text[offset].isalnum())
            groups = ["handles" if kind == "names" else "names" if kind == "people" else kind]
            groups += ["contacts"] * (kind in CONTACTS)
            groups += ["names_lower_case" if is_lower_case else "names_capitalised"] * (kind == "people")
            for group in groups:
                outcomes.setdefault(group, []).append(is_masked)
            if not is_masked:
                print("missed:", text[max(offsets.start - 25, 0) : offsets.stop + 15])

    word_count = 0
    masked_by_kind = Counter()
    for corpus in corpora:
        target = word_count + UNTOUCHED_WORDS // len(corpora)
        for text in rng.sample(corpus, len(corpus)):
            masked = masked_characters(with_model, text)
            for word in re.finditer(r"\S+", text):
                word_count += 1
                if kinds := [masked[offset] for offset in range(*word.span()) if offset in masked]:
                    masked_by_kind[kinds[0]] += 1
                    if is_development:
                        print(f"masked as {kinds[0]}:", word[0])
            if word_count >= target:
                break

    return {
        **{f"recall_{group}": sum(hits) / len(hits) for group, hits in sorted(outcomes.items())},
        "masked_per_1000_words": 1_000 * masked_by_kind.total() / word_count,
        "masked_per_1000_words_by_model": 1_000 * sum(masked_by_kind[k] for k in MODEL_KINDS) / word_count,
        "untouched_words": word_count,
    }
