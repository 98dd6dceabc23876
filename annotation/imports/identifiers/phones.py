"""Finds phone numbers, and leaves doses, ranges, dates and times alone.

`phonenumbers` judges each candidate. Its own matcher is not used, since it takes one country at a time and passes
over numbers that touch punctuation or each other.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import chain

import phonenumbers

# A number with no country code is tried against these countries' numbering plans.
REGIONS = ("US", "GB", "AU", "NZ", "IE", "IN", "ZA", "FR", "ES", "NL", "CN", "BR", "SG", "RU", "DE")
MIN_DIGITS = 7
MAX_DIGITS = 17
# Fewer digits than this are seldom a phone number, unless the words before them say so.
USUAL_DIGITS = 9
CONTEXT_CHARACTERS = 40
# A longer run of digits is judged only part by part, since `NOT_A_PHONE` is slow on it.
MAX_LIST_CHARACTERS = 50

SPACES = " \xa0\u2009\u202f\u200b"
DASHES = "\\-\u2010-\u2015\u2212\u30fc\xb7\u2022"
DIGIT_RUN = re.compile(rf"\(?\+? ?\(?\d(?:[{SPACES}{DASHES}()./+]{{0,3}}\d){{6,}}")
# One number can end and the next begin only between two of these.
CHUNK = re.compile(rf"\(?(?:\+ ?)?\(?\d(?:[{DASHES}().]{{0,2}}\d)*")
CUE = re.compile(
    r"(?i)(?:\b|_)(?:call|ring|dial|te?xt|sms|(?:tele|cell)?phone|tel|cell|mob(?:ile)?|fax|whatsapp|number|"
    r"(?:hot|help|land)line|reach|contact|hmu|my #|ph|hp|num|viber|wa|tlf|t[eé]l[eé](?:fono?e?|phone)|n[uú]m[eé]ro|"
    r"nummer|handy|m[oó]vil|celular|portable)(?:s|ed|ing)?(?![a-z])(?:\.? no\.)?[^.!?\n\d]*\.*[\s:]*$"
)
CUE_AFTER = re.compile(
    r"(?i),? (?:is|that's|thats) (?:my|his|her|their|our|the) (?:\w+ )?(?:number|cell|mobile|phone)"
)
EXTENSION = re.compile(
    r"(?i)(?:,? ?-? ?|(?P<bracket> ?\())(?:x|ext(?:n|ension)?|ex|option|poste|ramal|anexo|durchwahl)[.:]? ?#?\d{1,6}\b"
    r"(?(bracket)\))|[ ,]?#\d{1,5}\b"
)
CURRENCY_OR_CODE = re.compile(r"(?:[$£€¥₹] ?|\d[,:]|\b[A-Z]{2,4}-|[^\W_]_|[^\W\d_])$")
UNIT_OR_CODE = re.compile(
    r"(?i)[:,]\d|(?!x ?\d|ext)\w| ?(?:%|(?:[mµu]?g|mcg|ml|iu|kg|lbs?|k?cals?|km|pm|a\.m|p\.m|(?:milli|micro)?grams?|"
    r"calories|steps|units|words|miles|dollars|pounds|euros|bucks|usd|hours|hrs|times|people)\b)"
)
TIME = r"(?:[01]?\d|2[0-4])\.[0-5]\d"
YEAR = r"(?:19|20)\d\d"
DATE = rf"(?:{YEAR}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]{YEAR}|\d\d?/\d\d?(?:/\d\d)?|\d\d?\.\d\d?\.\d\d)"
NOT_A_PHONE = re.compile(
    "|".join(
        [
            rf"(?:(?:{DATE}|{TIME}|{YEAR})(?:[ /-]+|$))+(?:\d\d?)?",
            # Decimals, and ranges of them.
            r"\d+\.\d+(?: ?- ?\d+\.\d+)?",
            # Round amounts, alone or in a range or a list.
            r"[1-9]\d{0,2}(?:[. ]\d{3})?(?:[. ]000)+|[1-9]\d{0,3}0{6,}",
            r"(?![6-9]\d{4}[ -]\d{3}[1-9]0$)[1-9]\d{0,4}[05](?:[ /-]+[1-9]\d{0,4}0)+",
            # Emergency numbers, as in 911/112/999.
            r"\d{3}(?:/\d{3})+",
            # Times on the 24-hour clock.
            r"[012]\d[0-5][05] ?- ?[012]\d[0-5][05]",
        ]
    )
)
NORTH_AMERICAN = re.compile(r"(?:1[ .-]?)?\(?\d{3}\)?[ ./-]{0,3}\d{3}[ ./-]{1,3}\d{4}")
CODE = re.compile(r"[1-9]\d*|(?=.*[A-Za-z])[\w-]+")
# Short numbers that are grouped as amounts seldom are.
LOCAL = re.compile(r"[2-9]\d\d-\d{4}|[2-9]\d{2,3} \d{4}|0\d{1,2}[ )-]+\d{3}[ -]?\d{3}")

DIGIT_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
DIGIT_BY_WORD = {word: str(digit) for digit, word in enumerate(DIGIT_WORDS)} | {"oh": "0", "o": "0"}
TIMES_BY_WORD = {"double": 2, "triple": 3}
SPOKEN_PART = re.compile(rf"{'|'.join([*DIGIT_BY_WORD, *TIMES_BY_WORD])}|\d")
# Digits that are said in words, or have the letter O for a zero, or are parted by commas, stars or underscores.
DISGUISED_RUN = re.compile(
    rf"(?i)(?<![\w,.])(?!(?:one|oh)\W+\d{{3}})"
    rf"\+?\(?(?:{SPOKEN_PART.pattern})(?:[ ,*_().-]{{0,3}}(?:{SPOKEN_PART.pattern})){{6,}}(?!\w)"
)
ODDLY_PARTED = re.compile(r"\d{3}([,*_]+) ?\d{3}\1 ?\d{4}|0\d{2,4}(?:[*_]+\d{3,6}){1,2}")
# Such as 1-800-555-HELP.
WITH_LETTERS = re.compile(
    r"(?<![\w-])(?:1[ .-]?)?\(?8(\d)\1\)?[.-](?=(?:[A-Z\d][.-]?){7})[A-Z\d]+(?:[.-][A-Z\d]+){0,2}\b"
)


class Likelihood(IntEnum):
    NONE = 0
    # It has a length that some country uses.
    POSSIBLE = 1
    # It is in a range that some country has given out.
    VALID = 2


def find_phones(text: str, field_name: str = "") -> Iterator[tuple[int, int]]:
    for start, end in chain(_in_digits(text, field_name), _disguised(text)):
        extension = EXTENSION.match(text, end)
        yield start, extension.end() if extension else end


def _disguised(text: str) -> Iterator[tuple[int, int]]:
    yield from (match.span() for match in WITH_LETTERS.finditer(text))
    for run in DISGUISED_RUN.finditer(text):
        if ODDLY_PARTED.fullmatch(run[0]):
            yield run.span()
        elif any(map(str.isalpha, run[0])):
            digits = _spoken_digits(run[0])
            is_counting = len(set(digits)) < 4 or any(
                count in digits for count in ("12345", "54321", "12341")
            )
            if not is_counting and (len(digits) >= USUAL_DIGITS or _has_cue(text, run)):
                yield run.span()


def _spoken_digits(spoken: str) -> str:
    digits = []
    times = 1
    for part in SPOKEN_PART.findall(spoken.lower()):
        if part not in TIMES_BY_WORD:
            digits.append(DIGIT_BY_WORD.get(part, part) * times)
        times = TIMES_BY_WORD.get(part, 1)
    return "".join(digits)


def _has_cue(text: str, run: re.Match[str], field_name: str = "") -> bool:
    before = f"{field_name} {text[max(run.start() - CONTEXT_CHARACTERS, 0) : run.start()]}"
    return bool(CUE.search(before) or CUE_AFTER.match(text, run.end()))


def _in_digits(text: str, field_name: str) -> Iterator[tuple[int, int]]:
    for run in DIGIT_RUN.finditer(text):
        chunks = [chunk.span() for chunk in CHUNK.finditer(text, *run.span())]
        has_cue = _has_cue(text, run, field_name)
        # A field that is one word, such as 1600000000 or post-123456789, is usually an id or a time.
        if field_name and not has_cue and CODE.fullmatch(text):
            region = "GB" if run[0].startswith("0") else "US"
            if NORTH_AMERICAN.fullmatch(run[0]) or _likelihood_in(run[0], region) is Likelihood.VALID:
                yield run.span()
        elif (
            has_cue
            or len(run[0]) > MAX_LIST_CHARACTERS
            or not NOT_A_PHONE.fullmatch(_plain(run[0]).strip(" ("))
        ):
            yield from _best_split(text, chunks, has_cue=has_cue)


def _best_split(text: str, chunks: list[tuple[int, int]], *, has_cue: bool) -> Iterator[tuple[int, int]]:
    """Splits a run of digits into the numbers that cover most of it, and prefers valid ones."""
    # By a chunk's index: the best score from there on, and the index after the number that starts there, if one does.
    scores = [0.0] * (len(chunks) + 1)
    number_ends: dict[int, int] = {}
    for first in reversed(range(len(chunks))):
        scores[first] = scores[first + 1]
        start = chunks[first][0]
        digit_count = 0
        for last in range(first, len(chunks)):
            end = chunks[last][1]
            digit_count += sum(map(str.isdigit, text[chunks[last][0] : end]))
            if digit_count > MAX_DIGITS:
                break
            if digit_count < MIN_DIGITS or (not has_cue and _is_quantity(text, start, end)):
                continue
            likelihood = _likelihood(_plain(text[start:end]), has_cue=has_cue)
            # A country code is the surest sign of where a number starts.
            weight = likelihood + 1.5 * text[start:end].lstrip("(").startswith(("+", "00"))
            score = digit_count * weight + scores[last + 1]
            if likelihood and score > scores[first]:
                scores[first] = score
                number_ends[first] = last + 1
    index = 0
    while index < len(chunks):
        if index in number_ends:
            start = chunks[index][0]
            end = chunks[number_ends[index] - 1][1]
            is_in_brackets = text[start] == "(" and ")" not in text[start:end]
            yield start + is_in_brackets, end
        index = number_ends.get(index, index + 1)


def _is_quantity(text: str, start: int, end: int) -> bool:
    """Says whether the characters around some digits make them an amount, or part of a code."""
    if NORTH_AMERICAN.fullmatch(text, start, end) or text[start] == "+":
        return False
    return bool(CURRENCY_OR_CODE.search(text[max(start - 6, 0) : start]) or UNIT_OR_CODE.match(text, end))


def _plain(number: str) -> str:
    return re.sub(f"[{SPACES}]", " ", re.sub(f"[{DASHES}]", "-", number))


@lru_cache(maxsize=4_096)
def _likelihood(number: str, *, has_cue: bool) -> Likelihood:
    number = number.lstrip("(")
    groups = re.findall(r"\d+", number)
    digits = "".join(groups)
    if "+" in number[1:]:
        return Likelihood.NONE
    if number.startswith(("+", "00")):
        return _likelihood_in(f"+{digits.removeprefix('00')}", None)
    if NORTH_AMERICAN.fullmatch(number):
        return Likelihood.VALID
    if NOT_A_PHONE.fullmatch(number) and not (has_cue and len(digits) >= USUAL_DIGITS and number[0] != "2"):
        return Likelihood.NONE
    if not has_cue and not LOCAL.fullmatch(number):
        is_list = max(map(len, groups)) < 3 and not number.startswith("0")
        if is_list or len(digits) < USUAL_DIGITS:
            return Likelihood.NONE
    likelihoods = [_likelihood_in(digits, region) for region in REGIONS]
    return max(*likelihoods, _likelihood_in(f"+{digits}", None) if has_cue else Likelihood.NONE)


def _likelihood_in(digits: str, region: str | None) -> Likelihood:
    try:
        number = phonenumbers.parse(digits, region)
    except phonenumbers.NumberParseException:
        return Likelihood.NONE
    if phonenumbers.is_valid_number(number):
        return Likelihood.VALID
    return Likelihood.POSSIBLE if phonenumbers.is_possible_number(number) else Likelihood.NONE
