import io
import json
import random

import pytest

from annotation.core.errors import Refused
from annotation.imports.readers.containers import json_arrays
from annotation.imports.readers.containers.json_objects import DECODER

ARRAY = """ [{"id": 20241031145103738386, "text": "a \\"b\\" ], \\ud83d\\ude00 and some more words", "x": NaN},\r
  -1234.5e-10, -Infinity , [true, false, null],
{"nested": {"list": [{}, []]}}, 123456]
"""


def reader(file, max_length=1024**2):
    return json_arrays.ArrayReader("f.json", "", file, max_length=max_length, max_values=1_000)


def streamed(text):
    try:
        return list(reader(io.StringIO(text, newline="")).elements(DECODER))
    except Refused as refusal:
        return str(refusal)


def decoded_whole(text):
    try:
        return DECODER.decode(text)
    except json.JSONDecodeError as error:
        return f"f.json is not valid JSON ({error.msg}, line {error.lineno}, column {error.colno})."


@pytest.mark.parametrize("chunk_length", [1, 2, 7, 20, 33, 1_000])
def test_array_gives_the_same_values_and_errors_as_when_it_is_read_whole(chunk_length, monkeypatch):
    monkeypatch.setattr(json_arrays, "CHUNK_LENGTH", chunk_length)
    generator = random.Random(chunk_length)
    texts = [ARRAY, "[]", "[ \n] x"]
    for position in range(2, len(ARRAY)):
        texts.append(ARRAY[:position])
        texts.append(ARRAY[:position] + generator.choice(["", "x", '"', "}", "\n"]) + ARRAY[position + 1 :])
    assert list(map(streamed, texts)) == list(map(decoded_whole, texts))


def test_first_element_comes_before_the_rest_is_read():
    file = io.StringIO(json.dumps([{"text": "word " * 200}] * 5_000))
    assert next(reader(file).elements(DECODER)) == {"text": "word " * 200}
    assert file.tell() == json_arrays.CHUNK_LENGTH


def test_element_that_is_too_long_is_refused_with_its_place():
    file = io.StringIO('[1,\n {"text": "' + "a" * 3 * 1024**2 + '"}]')
    with pytest.raises(Refused, match=r"f\.json, line 2, column 2: an object in a list may be 1 MB at most"):
        list(reader(file).elements(DECODER))
