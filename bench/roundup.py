"""A Roundup issue tracker behind the fault proxy: a real application that nobody here wrote."""

import importlib.util
import json
import os
import re
import secrets
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from ..clinic import Proxy, form_site
from ..clinic.forms import altered, fields
from ..core.errors import ReadbackError, Refused
from ..deployments.local_server import free_port

_RELEASE = "roundup==2.6.0"

# Roundup has no Python interface that promises to stay, so set-up is a script of its own.
_SET_UP = """
import json, sys
from roundup import instance
from roundup.password import Password

home, users, titles = json.load(sys.stdin)
tracker = instance.open(home)
tracker.init(Password(users.pop("admin"), config=tracker.config))
db = tracker.open("admin")
for name, password in users.items():
    roles = "Reader" if name == "auditor" else "User"
    db.user.create(username=name, password=Password(password, config=db.config), roles=roles)
db.commit()
db.setCurrentUser("colleague")
for title in titles:
    note = db.msg.create(content="Reported by phone.", author=db.getuid())
    db.issue.create(title=title, priority="3", status="chatting", messages=[note])
db.commit()
db.close()
"""
_READER_ROLE = """
db.security.addRole(name="Reader")
for permission in "Web Access", "Rest Access":
    db.security.addPermissionToRole("Reader", permission)
for kind in "issue", "msg", "file", "keyword", "priority", "status":
    db.security.addPermissionToRole("Reader", "View", kind)
names = db.security.addPermission(name="View", klass="user", properties=("id", "username"))
db.security.addPermissionToRole("Reader", names)
"""
_PLACES = ("Printer", "Scanner", "Door badge", "Phone line", "Projector")


class Roundup:
    """A new tracker with the classic template, on SQLite, for as long as a `with` lasts.

    It departs from a fresh install in two ways, besides its users. Its protection against forged
    requests is the one without single-use tokens, so that a save can be delivered twice. And a
    message knows its issue (`rev_multilink`), so that REST can list an issue's notes.

    With `forms_only`, no write can avoid the faults: only the auditor may use REST, and every
    POST but a login is a save.

    Attributes:
        url: The tracker, through the proxy, with no slash at the end.
        passwords: Of the users `robot`, `colleague`, `auditor` (who only reads) and `admin`.
        titles: Of the issues that are there at the start, by id. Each has a colleague's note.
    """

    def __init__(self, issues: int = 10, *, forms_only: bool = False) -> None:
        self._forms_only = forms_only
        names = ("robot", "colleague", "auditor", "admin")
        self.passwords = {name: secrets.token_hex(12) for name in names}
        self.titles = {
            number: f"{_PLACES[number % len(_PLACES)]} in room {100 + number}"
            for number in range(1, issues + 1)
        }

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="roundup-")))
            self.home = folder / "tracker"
            self.database = self.home / "db" / "db"
            port = free_port()
            site = form_site(
                saves=r"/tracker/issue\d*",
                text_field="@note",
                success=self._success,
                elsewhere=self._elsewhere,
            )
            if self._forms_only:
                site = replace(site, is_save=_posts_but_no_login)
            self.proxy = stack.enter_context(Proxy(f"http://127.0.0.1:{port}", site))
            self.url = f"{self.proxy.url}/tracker"
            env = os.environ | {"PYTHONPATH": str(_library(folder / "lib"))}
            self._install(env)
            server = self._serve(folder, port, env)
            stack.callback(server.wait)
            stack.callback(server.kill)
            _wait_for(server, port, folder / "log")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def rows(self, sql: str, *values: object) -> list[dict[str, Any]]:
        """Ask the tracker's own database."""
        with closing(sqlite3.connect(f"{self.database.as_uri()}?mode=ro", uri=True)) as db:
            db.row_factory = sqlite3.Row
            return [dict(row) for row in db.execute(sql, values)]

    def notes(self) -> list[dict[str, Any]]:
        """Every note of every issue (id, issue, author, text), from the database and its files."""
        found = self.rows(
            "SELECT m.id, CAST(l.nodeid AS TEXT) AS issue, u._username AS author"
            " FROM _msg m JOIN issue_messages l ON l.linkid = m.id"
            " JOIN _user u ON u.id = m._creator ORDER BY m.id"
        )
        for note in found:
            file = self.home / "db/files/msg" / str(note["id"] // 1000) / f"msg{note['id']}"
            note["text"] = file.read_bytes().decode()
        return found

    def _success(self, request: httpx.Request) -> str:
        """Roundup takes its banner from the address, and names the new message's id in it."""
        item = request.url.path.rpartition("/")[2]
        number = self.rows("SELECT max(id) AS last FROM _msg")[0]["last"] + 1
        words = f"msg {number} created\nissue {item.removeprefix('issue')} messages edited ok"
        query = urlencode({"@ok_message": words, "@template": "item"}, safe="@", quote_via=quote)
        return f"{self.url}/{item}?{query}"

    def _elsewhere(self, request: httpx.Request) -> httpx.Request:
        number = request.url.path.rpartition("issue")[2]
        if not number:
            return request
        other = int(number) % len(self.titles) + 1
        moved = altered(request, path=f"/tracker/issue{other}")
        moved = altered(moved, field="title", change=lambda _: self.titles[other])
        return altered(moved, field="@lastactivity", change=lambda _: "")

    def _install(self, env: dict[str, str]) -> None:
        settings = {
            "tracker_web": f"{self.url}/",
            "mail_domain": "example.invalid",
            "mail_host": "localhost",
            "mail_debug": str(self.home / "mail.log"),  # mail is written here, and not sent
            "password_pbkdf2_default_rounds": "1000",  # every REST request checks a password
            "web_login_attempts_min": "0",
            "web_use_tokenless_csrf_protection": "yes",
        }
        options = ",".join(f"{name}={value}" for name, value in settings.items())
        admin = [sys.executable, "-m", "roundup.scripts.roundup_admin", "-i", str(self.home)]
        _call([*admin, "install", "classic", "sqlite", options], env)
        schema = self.home / "schema.py"
        head = 'issue = IssueClass(db, "issue",'
        link = ' messages=Multilink("msg", rev_multilink="issue"),'
        text = schema.read_text().replace(head, head + link) + _READER_ROLE
        if self._forms_only:
            text = re.sub(r"(?m)^.*\('User', '(Rest|Xmlrpc) Access'\)$", "", text)
        schema.write_text(text)
        start = [str(self.home), self.passwords, list(self.titles.values())]
        _call([sys.executable, "-c", _SET_UP], env, json.dumps(start))

    def _serve(self, folder: Path, port: int, env: dict[str, str]) -> subprocess.Popen[Any]:
        python, account = sys.executable, {}
        if hasattr(os, "geteuid") and os.geteuid() == 0:  # Roundup will not run as root
            python, account = _hand_to_nobody(folder)
        options = ["-n", "127.0.0.1", "-p", str(port), "-t", "thread", f"tracker={self.home}"]
        with (folder / "log").open("wb") as log:
            return subprocess.Popen(
                [python, "-m", "roundup.scripts.roundup_server", *options],
                env=env,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **account,
            )


def _posts_but_no_login(request: httpx.Request) -> bool:
    actions = {text.lower() for name, text in fields(request) if name == "@action"}
    return request.method == "POST" and actions != {"login"}


def _library(target: Path) -> Path:
    """Put Roundup where any account can read it: the installed one, or else a new download."""
    spec = importlib.util.find_spec("roundup")
    templates = Path(sys.prefix, "share", "roundup", "templates")
    if spec and spec.origin and templates.is_dir():
        shutil.copytree(Path(spec.origin).parent, target / "roundup")
        shutil.copytree(templates, target / "share/roundup/templates")
    elif importlib.util.find_spec("pip"):
        _call([sys.executable, "-m", "pip", "install", "--target", str(target), _RELEASE])
    elif uv := shutil.which("uv"):
        _call([uv, "pip", "install", "--python", sys.executable, "--target", str(target), _RELEASE])
    else:
        raise Refused(f"There is neither pip nor uv to get Roundup with. Install {_RELEASE}.")
    return target


def _hand_to_nobody(folder: Path) -> tuple[str, dict[str, Any]]:
    """Give the folder to the account `nobody`, and find a Python which that account may run."""
    import pwd

    nobody = pwd.getpwnam("nobody")
    for path in (folder, *folder.rglob("*")):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    account: dict[str, Any] = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    for python in (sys.executable, "/usr/bin/python3"):
        try:
            subprocess.run([python, "-c", "import sqlite3"], check=True, cwd=folder, **account)
        except (OSError, subprocess.CalledProcessError):
            continue
        return python, account
    raise Refused("Roundup will not run as root, and `nobody` has no Python. Use another account.")


def _call(command: list[str], env: dict[str, str] | None = None, given: str = "") -> None:
    done = subprocess.run(command, env=env, input=given, capture_output=True, text=True)
    if done.returncode:
        raise ReadbackError(f"Roundup could not be set up:\n{(done.stdout + done.stderr)[-2000:]}")


def _wait_for(server: subprocess.Popen[Any], port: int, log: Path) -> None:
    refused = retry_if_exception_type(ConnectionError)
    for attempt in Retrying(retry=refused, stop=stop_after_delay(180), wait=wait_fixed(0.05)):
        with attempt:
            if server.poll() is not None:
                raise ReadbackError(f"Roundup did not start:\n{log.read_text()[-2000:]}")
            socket.create_connection(("127.0.0.1", port)).close()
