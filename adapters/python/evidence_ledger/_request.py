"""Python has no one `fetch`. This reads and redirects a call in the styles of urllib, requests, httpx and fetch."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping
from urllib.parse import SplitResult, urlsplit
from urllib.request import Request, urlopen

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")


class Call:
    def __init__(self, fetch: object, args: tuple[object, ...], keywords: dict[str, object]) -> None:
        self.args, self.keywords = list(args), dict(keywords)
        self._place = next((place for place, one in enumerate(args[:2]) if _address_of(one)), None)
        target = keywords.get("url") if self._place is None else args[self._place]
        self.url: SplitResult | None = urlsplit(_address_of(target)) if _address_of(target) else None
        self._request = Request(target) if fetch is urlopen and isinstance(target, str) else target
        # A second argument may be fetch's options, or the query or form of `requests.get(url, {…})`.
        init = args[1] if self._place == 0 and len(args) == 2 else None
        self._init = dict(init) if isinstance(init, dict) and init.keys() & {"method", "headers", "body"} else None
        options = self._init or keywords

        bodies = [options.get(name) for name in ("json", "data", "content", "body")]
        if isinstance(self._request, Request):
            bodies += [self._request.data, *args[1:2]]
        self.body = next((body for body in bodies if isinstance(body, (str, bytes, dict, list))), None)
        stated = [args[0] if self._place == 1 else options.get("method"), getattr(fetch, "__name__", None)]
        methods = [str(one).upper() for one in (*stated, getattr(target, "method", None))]
        self.method = next((one for one in methods if one in _METHODS), "GET" if self.body is None else "POST")
        headers = self._request.header_items() if isinstance(self._request, Request) else options.get("headers")
        self.headers: dict[str, str] = dict(headers) if isinstance(headers, (Mapping, list, tuple)) else {}

    def redirect(self, url: str, extra_headers: Mapping[str, str]) -> None:
        """Changes `args` and `keywords`, and none of the caller's own objects."""
        headers = {**self.headers, **extra_headers}
        target: object = url
        if isinstance(self._request, Request):
            target = request = copy.copy(self._request)
            request.full_url, request.headers, request.unredirected_hdrs = url, {}, {}
            for name, value in headers.items():
                if name.lower() != "host":
                    request.add_header(name, value)
        elif self._init is not None:
            self.args[1] = {**self._init, "headers": headers}
        else:
            self.keywords["headers"] = headers
        if self._place is None:
            self.keywords["url"] = target
        else:
            self.args[self._place] = target


def _address_of(target: object) -> str:
    address = target.full_url if isinstance(target, Request) else str(target) if _is_url(target) else ""
    return address if re.match(r"https?://", address, re.IGNORECASE) else ""


def _is_url(target: object) -> bool:
    """httpx and aiohttp each have a class of that name."""
    return isinstance(target, str) or type(target).__name__ == "URL"
