"""Sending a save's request in the browser's place.

When a connection drops before any reply, Chromium sends the request again without telling anyone,
and one click makes two records. Playwright's own HTTP client can be told not to.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from urllib.parse import urljoin

from playwright.async_api import APIResponse, Error, Request, Route

from ..core.identity import origin

_MOST_REDIRECTS = 10
_EMPTY_FILE_PART = re.compile(rb'filename="([^"]+)"\r\n(?:[^\r\n]+\r\n)*\r\n(?=\r\n--)')


def whole_body(request: Request) -> bytes | None:
    """The body, or None if the browser has kept part of it back, as it does with files on disk."""
    body = request.post_data_buffer
    kind = request.headers.get("content-type", "")
    if body is None:
        return b"" if not kind or re.search("json|urlencoded|text/plain", kind) else None
    if kind.startswith("multipart/") and _EMPTY_FILE_PART.search(body):
        return None
    return body


async def relay(
    route: Route,
    body: bytes,
    headers: Mapping[str, str],
    extra: Callable[[str], Mapping[str, str]],
    timeout: float,
) -> int:
    """Send the request once, hand the reply to the page, and return its status.

    `extra` gives the headers to add for an address.
    """
    request = route.request
    url = request.url
    # A connection that is used again may just have been closed, and we could not retry.
    headers = {**headers, "connection": "close"}
    for _ in range(_MOST_REDIRECTS):
        reply = await route.fetch(
            url=url,
            headers={**headers, **extra(url)},
            post_data=body or None,
            max_redirects=0,
            max_retries=0,
            timeout=timeout * 1000,
        )
        if "location" not in reply.headers or not _asks_to_send_again(request.method, reply.status):
            break
        # Chromium would follow this without showing it to us, and might send that twice.
        url = urljoin(url, reply.headers["location"])
        headers.pop("cookie", None)  # Playwright then takes them from the jar, for this address
        if origin(url) != origin(request.url):
            headers.pop("authorization", None)
        await reply.dispose()
    else:
        raise Error("too many redirects")
    # The page may have gone on without waiting for the reply.
    with suppress(Error):
        await route.fulfill(response=reply, headers=_for_the_page(reply, url))
        await reply.dispose()
    return reply.status


def _asks_to_send_again(method: str, status: int) -> bool:
    return status in (307, 308) or (status in (301, 302) and method != "POST")


def _for_the_page(reply: APIResponse, url: str) -> dict[str, str]:
    # The body is decoded already, and the cookies are in the jar.
    done = ("content-encoding", "content-length", "transfer-encoding", "set-cookie", "connection")
    headers = {name: value for name, value in reply.headers.items() if name not in done}
    if "location" in headers:
        headers["location"] = urljoin(url, headers["location"])
    return headers
