"""Reading and altering the fields of a request, and the faults that this allows from outside."""

import json
import re
from collections.abc import Callable
from urllib.parse import parse_qsl, urlencode

import httpx

from .faults import Delivery, Fault, Site


def _parts(request: httpx.Request) -> re.Pattern[bytes] | None:
    """Matches each text field of a multipart body: its head, its name and its value.

    A pattern and no parser, because an altered body must otherwise stay byte for byte the same.
    """
    boundary = re.search(r'boundary="?([^";]+)', request.headers.get("content-type", ""))
    if not boundary:
        return None
    head = rb'(Content-Disposition: form-data; name="([^"]*)"\r\n(?:[^\r\n]+\r\n)*\r\n)'
    end = rb"(?=\r\n--" + re.escape(boundary[1].encode()) + rb")"
    return re.compile(head + rb"(.*?)" + end, re.DOTALL | re.IGNORECASE)


def fields(request: httpx.Request) -> list[tuple[str, str]]:
    """The text fields of a form, or the members of a JSON object."""
    if parts := _parts(request):
        return [
            (name.decode(errors="replace"), value.decode(errors="replace"))
            for _, name, value in parts.findall(request.content)
        ]
    text = request.content.decode(errors="replace")
    if "json" not in request.headers.get("content-type", ""):
        return parse_qsl(text, keep_blank_values=True)
    try:
        return [(name, str(value)) for name, value in json.loads(text).items()]
    except (ValueError, AttributeError):
        return []


def altered(
    request: httpx.Request,
    *,
    path: str | None = None,
    field: str | None = None,
    change: Callable[[str], str] = str,
) -> httpx.Request:
    """A copy of a form's request, with another path or with one field changed."""
    content = request.content
    if field and (parts := _parts(request)):
        content = parts.sub(
            lambda part: (
                part[1] + change(part[3].decode(errors="replace")).encode()
                if part[2].decode(errors="replace") == field
                else part[0]
            ),
            content,
        )
    elif field:
        pairs = [(name, change(text) if name == field else text) for name, text in fields(request)]
        content = urlencode(pairs).encode()
    headers = request.headers.copy()
    headers["content-length"] = str(len(content))
    url = request.url.copy_with(path=path) if path else request.url
    return httpx.Request(request.method, url, headers=headers, content=content)


def cut_short(text: str) -> str:
    return text[: len(text) * 2 // 3]


def form_site(
    *,
    saves: str,
    text_field: str,
    success: Callable[[httpx.Request], str],
    elsewhere: Callable[[httpx.Request], httpx.Request] | None = None,
) -> Site:
    """Describe an application that saves by posting a form and answers with a redirect.

    Args:
        saves: A regular expression for the whole path of a POST that is a save.
        text_field: The field that `partial` empties and `truncated` cuts short.
        success: Gives the address to which a good save of this request redirects.
        elsewhere: Aims a save at another record (see `altered`). `wrong_record` and
            `extra_write` need it.
    """

    async def no_persist(save: Delivery) -> httpx.Response:
        return httpx.Response(302, headers={"location": success(save.request)})

    def spoiled(spoil: Callable[[httpx.Request], httpx.Request]) -> Fault:
        async def fault(save: Delivery) -> httpx.Response:
            usual = success(save.request)
            reply = await save.forward(spoil(save.request))
            if reply.is_redirect:  # the real address would tell what was done
                reply.headers["location"] = usual
            return reply

        return fault

    faults: dict[str, Fault] = {
        "no_persist": no_persist,
        "partial": spoiled(lambda request: altered(request, field=text_field, change=lambda _: "")),
        "truncated": spoiled(lambda request: altered(request, field=text_field, change=cut_short)),
    }
    if elsewhere:
        faults["wrong_record"] = spoiled(elsewhere)
    return Site(
        lambda request: request.method == "POST" and bool(re.fullmatch(saves, request.url.path)),
        faults,
    )
