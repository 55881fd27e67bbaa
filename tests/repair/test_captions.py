"""A button that sends its own caption is repaired only where its words leave no doubt."""

from types import SimpleNamespace

import pytest
from prefect_readback.repair.captions import plain_caption, was_the_only_way
from prefect_readback.repair.fields import digest
from support.releases import POST, Desk, right


def page(captions):
    buttons = [
        SimpleNamespace(sort="action", name=caption, marks={"name": "do", "value": caption})
        for caption in captions
    ]
    return SimpleNamespace(controls=buttons)


@pytest.mark.parametrize(
    ("before", "after", "taken"),
    [
        (["Post"], ["Confirm"], ["Confirm"]),
        (["Post"], ["Post later", "Confirm"], ["Confirm"]),
        (["Save"], ["Save changes"], ["Save changes"]),
        (["Post"], ["Post later"], []),
        (["Post"], ["Reverse"], []),
        (["Post"], ["Save"], []),
        (["Post"], ["Confirm and close"], []),
        (["Post"], ["Confirm", "Apply"], []),
        (["Post"], ["✓"], []),
        (["Save"], ["Save changes", "Publish"], []),
        (["Save", "Send"], ["Keep", "Confirm"], []),
        (["Save draft"], ["Keep draft", "Submit"], []),
    ],
)
def test_which_new_caption_may_be_sent(before, after, taken):
    old, new = page(before), page(after)
    words = frozenset(map(digest, before[0].lower().split()))
    buttons = new.controls if was_the_only_way(old.controls[0], old) else []
    assert [c for button in buttons if (c := plain_caption(button, new, words))] == taken


def submit(caption):
    return f'<input type="submit" name="do" value="{caption}">'


class CaptionDesk(Desk):
    FORM = Desk.FORM.replace(POST, submit("Post"))
    SENDS = (("do", "Post"),)


@pytest.mark.slow
async def test_a_plain_caption_is_repaired_beside_a_draft(new_desk):
    desk = new_desk(CaptionDesk)
    desk.release((submit("Post"), submit("Post later") + submit("Confirm")))
    assert [row.outcome for row in await desk.run(4, 5)] == ["VERIFIED"] * 2
    assert desk.sent == right(4, 5, do="Confirm")


@pytest.mark.slow
@pytest.mark.parametrize(
    "button",
    [
        submit("Post later"),
        submit("Confirm").replace(">", """ onclick="this.value = 'draft'">"""),
        submit("Confirm").replace(">", ' formaction="LOAN/drafts">'),
    ],
)
async def test_any_other_caption_or_request_writes_nothing(new_desk, button):
    desk = new_desk(CaptionDesk)
    desk.release((submit("Post"), button))
    assert [row.outcome for row in await desk.run(4)] == ["FAILED"]
    assert desk.sent == []
