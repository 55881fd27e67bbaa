"""A desk for memos on loans, whose pages a release rewrites. Its server stores whatever comes."""

import json
import sqlite3
from contextlib import closing
from urllib.parse import parse_qsl

from prefect_readback.ledger.database import Ledger
from prefect_readback.repair import reviewing
from support.pages import Site
from support.runs import run_rows

MEMO = '<label>Memo <input id="memo" name="memo"></label>'
KIND = '<label>Kind <select name="kind"><option><option value="c">Call<option value="v">Visit</select></label>'  # noqa: E501
PHONE = '<label><input type="radio" name="via" value="p"> By phone</label>'
MAIL = '<label><input type="radio" name="via" value="m"> By mail</label>'
POST = '<button id="post" name="do" value="post">Post</button>'
OPEN = ">Open</a>"
HEAD = '<h1 id="head">Loan LOAN</h1>'

# What releases bring.
CONFIRM = '<button id="b2" class="primary" name="do" value="post">Confirm</button>'
LATER = '<button id="post" name="do" value="post" formaction="LOAN/drafts">Post later</button>'
REMARKS = '<label>Remarks <textarea id="f9" name="memo"></textarea></label>'
PRIVATE = '<label>Memo (private) <input id="memo" name="private"></label>'

FORM = f"""{HEAD}<form method="post" action="/loans/LOAN/memos">
<input type="hidden" name="check" value="TOKEN">
<p>{MEMO}<p>{KIND}<p>{PHONE}{MAIL}<p>{POST} <a href="/loans">Back</a></form>"""

WORKFLOW = """\
schema: readback.workflow/v1
name: memo
inputs: [loan, memo]
once_per: [$loan, $memo]
steps:
- open: /loans
- click: {link: Open, in_row: $loan}
# The clerks read this.
- fill: {label: Memo, value: $memo}  # at most 80 letters
- select: {label: Kind, value: Call}
- tick: {label: By phone}
- id: post
  save:
    click: { button: Post }
    identity: {css: "#head", shows: $loan}
    verify: {where: {loan: $loan}, creates: {memo: $memo}}
"""


SECRETS = {"user": "robot", "password": "Tr0mbone-on-loopback"}


def memo_row(number):
    return {"loan": f"L-{number}", "memo": f"Rang number {number * 111}"}


class Desk(Site):
    """`release` takes pairs of old and new HTML. `sent` is every request that changed anything."""

    FORM, WORKFLOW, SENDS = FORM, WORKFLOW, ()

    def __init__(self, folder):
        super().__init__()
        self.folder, self.edits, self.sent, self.loses = folder, (), [], False
        self.workflow = folder / "workflow.yaml"
        self.workflow.write_text(self.WORKFLOW)
        self._sql("create table if not exists memos (id integer primary key, loan, memo)")
        rows = "".join(f'<tr><td>L-{n}<td><a href="/loans/L-{n}"{OPEN}' for n in range(1, 10))
        self.pages["/loans"] = lambda _: self._released(f"<table>{rows}</table>")
        for loan in (f"L-{n}" for n in range(1, 10)):
            self.pages[f"/loans/{loan}"] = lambda _, loan=loan: self._released(self.FORM, loan)
            for path in ("memos", "drafts", "reverse"):
                self.pages[f"/loans/{loan}/{path}"] = self._store

    def release(self, *edits):
        self.edits = edits

    def _released(self, page, loan=""):
        for old, new in self.edits:
            page = page.replace(old, new)
        # A token that is the same for a whole session, under a name that does not say so.
        token = f"a81c9f27be04d653{len(self.edits)}"
        return page.replace("LOAN", loan).replace("TOKEN", token)

    def _store(self, request):
        _, _, loan, what = request.path.split("/")
        what, _, query = what.partition("?")
        fields = {k: v for k, v in parse_qsl(request.body.decode() or query) if k != "check"}
        self.sent.append((loan, what, fields))
        if what == "memos" and not self.loses:
            self._sql("insert into memos (loan, memo) values (?, ?)", loan, fields.get("memo"))
        return 303, {"Location": "/loans"}, ""

    def _sql(self, *query):
        with closing(sqlite3.connect(self.folder / "desk.db")) as database, database:
            return database.execute(query[0], query[1:]).fetchall()

    def deployment(self, repair="auto", **more):
        settings = {
            "app": {"name": "desk", "url": self.url, "timeout": 3, "save_within": 3}
            | {"secrets": {name: {"env": f"DESK_{name.upper()}"} for name in SECRETS}},
            "ledger": "ledger.db",
            "effects": {
                "kind": "sql",
                "url": "sqlite:///desk.db",
                "sql_query": "select * from memos where loan = :loan",
                "settle": 0.2,
                "timeout": 1,
            },
        }
        path = self.folder / "deployment.yaml"
        path.write_text(json.dumps(settings | more | ({"repair": repair} if repair else {})))
        return path

    async def run(self, *numbers, repair="auto", **settings):
        rows = [*map(memo_row, numbers)]
        return (await run_rows(self.deployment(repair), rows, self.workflow, **settings)).rows

    def ledger(self):
        return Ledger.open(f"sqlite:///{self.folder / 'ledger.db'}", create=False)

    def repairs(self):
        with self.ledger() as ledger:
            return [one.repair for one in reviewing.listed(ledger)]


USER = '<label>User <input name="user"></label>'
PASSWORD = '<label>Password <input type="password" name="password"></label>'
ENTER = "<button>Sign in</button>"
YES = '<button name="do" value="post">Yes</button>'
CALL = '<li role="option" data-kind="c">Call'
DRAWN_KIND = f"""<input type="hidden" name="kind">
<div role="combobox" aria-label="Kind" aria-expanded="false" aria-controls="kinds" tabindex="0"
onclick="kinds.hidden = false; this.ariaExpanded = true">Choose</div>
<ul role="listbox" id="kinds" hidden onclick="const box = this.previousElementSibling;
document.forms[0].kind.value = event.target.dataset.kind; box.textContent = event.target.innerText;
box.ariaExpanded = false; this.hidden = true">{CALL}<li role="option" data-kind="v">Visit</ul>"""
ASK = '<button type="button" onclick="box.showModal()">Post</button>'


class GuardedDesk(Desk):
    """It has a sign-in, a list that the page draws, and a box that asks whether to post.

    `sign_ins` is every request that held the password.
    """

    FORM = FORM.replace(KIND, DRAWN_KIND).replace(
        POST, f'{ASK}<dialog id="box">Sure? {YES}</dialog>'
    )
    WORKFLOW = WORKFLOW.replace("    identity:", "    confirm: {button: 'Yes'}\n    identity:") + (
        "sign_in:\n- open: /login\n- fill: {label: User, secret: user}\n"
        "- fill: {label: Password, secret: password}\n- click: {button: Sign in}\n"
        "signed_in: {link: Sign out}\n"
    )

    def __init__(self, folder):
        super().__init__(folder)
        self.password = SECRETS["password"]
        self.pages["/login"] = self._sign_in

    def _released(self, page, loan=""):
        return super()._released(page, loan) + '<a href="/out">Sign out</a>' * (ENTER not in page)

    def _sign_in(self, request):
        if dict(parse_qsl(request.body.decode())).get("password") == self.password:
            return 303, {"Location": "/loans"}, ""
        return self._released(f'<form method="post" action="/login">{USER}{PASSWORD}{ENTER}</form>')

    @property
    def sign_ins(self):
        sent = ((one.path, one.body.decode()) for one in self.received)
        return [request for request in sent if SECRETS["password"] in "".join(request)]


class LinkDesk(Desk):
    """It saves by a GET, which cannot be told from a read."""

    FORM = FORM.replace('method="post"', 'method="get"')


def right(*numbers, **more):
    """What the desk is sent for these rows."""
    fields = {"kind": "c", "via": "p", "do": "post"} | more
    rows = map(memo_row, numbers)
    return [(row["loan"], "memos", {"memo": row["memo"], **fields}) for row in rows]
