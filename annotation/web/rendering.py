from typing import Any

import orjson
from rest_framework import renderers

OPTIONS = orjson.OPT_NON_STR_KEYS | orjson.OPT_UTC_Z


class JSONRenderer(renderers.JSONRenderer):
    """The standard library's would take most of a request for a large team's agreement."""

    def render(self, data: Any, *_: Any) -> bytes:
        return b"" if data is None else orjson.dumps(data, self.encoder_class().default, OPTIONS)
