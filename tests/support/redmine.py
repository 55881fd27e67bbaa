"""A throwaway copy of Debian's Redmine, on PostgreSQL, with a mail server and the fault proxy."""

import json
import os
import secrets
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox
from prefect_readback.clinic import Proxy, form_site
from prefect_readback.clinic.faults import Site
from prefect_readback.clinic.forms import altered
from support.postgres import Postgres, execute, free_port
from support.servers import serving

INSTALLED = Path("/usr/share/redmine")


class Redmine:
    """`issues` are for the workflow. One more is where misdirected saves land."""

    def __init__(self, folder, issues):
        self.root, self.mail = folder / "redmine", folder / "mail"
        self.files = self.root / "instances/default/files"
        self.spare = issues + 1
        self.password = secrets.token_hex(12)

    def __enter__(self):
        with ExitStack() as stack:
            self.database = stack.enter_context(Postgres()).database()
            smtp = Controller(Mailbox(self.mail), "127.0.0.1", free_port(), ready_timeout=60)
            smtp.start()
            stack.callback(smtp.stop)
            self._copy(smtp.port)
            env = os.environ | {"RAILS_ENV": "production", "REDMINE_PASSWORD": self.password}
            seed = Path(__file__).with_name("redmine_seed.rb")
            for command in (
                ["bundle", "install", "--local"],
                ["bin/rake", "db:migrate"],
                ["bin/rails", "runner", seed, str(self.spare)],
            ):
                done = subprocess.run(
                    command, cwd=self.root, env=env, capture_output=True, text=True
                )
                assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
            port = free_port()
            command = ["bin/rails", "server", "-u", "webrick", "-b", "127.0.0.1", "-p", port]
            self.direct = stack.enter_context(serving(command, port, cwd=self.root, env=env))
            self.proxy = stack.enter_context(Proxy(self.direct, self._site()))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def rows(self, query, *values):
        return execute(self.database, query, *values)

    def key(self, login):
        query = (
            "SELECT value FROM tokens JOIN users u ON u.id = user_id "
            "WHERE action = 'api' AND login = %s"
        )
        return self.rows(query, login)[0]["value"]

    def _copy(self, smtp_port):
        """The installed one, and its settings under /etc, stay as they are."""
        own = shutil.ignore_patterns("instances", "database.yml", "Gemfile.lock")
        shutil.copytree(INSTALLED, self.root, ignore=own)
        (self.root / "Gemfile.local").write_text('gem "pg"\ngem "webrick"\n')
        config = self.root / "instances/default/config"
        for folder in (config, self.files, config.with_name("log"), config.with_name("tmp")):
            folder.mkdir(parents=True)
        database = {"adapter": "postgresql", "url": self.database, "pool": 20}
        smtp = {"address": "127.0.0.1", "port": smtp_port}
        (config / "database.yml").write_text(json.dumps({"production": database}))
        (config / "secret_key.txt").write_text(secrets.token_hex(32))
        (config / "configuration.yml").write_text(
            "default:\n  email_delivery:\n    delivery_method: :smtp\n"
            f"    smtp_settings: {json.dumps(smtp)}\n"
        )

    def _site(self):
        """Redmine has two forms that save, and each fault must know which one it has met."""

        def issue_elsewhere(request):
            (spare,) = self.rows("SELECT lock_version FROM issues WHERE id = %s", self.spare)
            moved = altered(request, path=f"/issues/{self.spare}")
            version = str(spare["lock_version"])
            return altered(moved, field="issue[lock_version]", change=lambda _: version)

        time = form_site(
            saves="/time_entries",
            text_field="time_entry[comments]",
            success=lambda request: urlsplit(request.headers["referer"]).path.removesuffix(
                "/time_entries/new"
            ),
            elsewhere=lambda request: altered(
                request, field="time_entry[issue_id]", change=lambda _: str(self.spare)
            ),
        )
        issue = form_site(
            saves=r"/issues/\d+",
            text_field="issue[notes]",
            success=lambda request: request.url.path,
            elsewhere=issue_elsewhere,
        )

        def either(name):
            return lambda save: (time if time.is_save(save.request) else issue).faults[name](save)

        return Site(
            lambda request: time.is_save(request) or issue.is_save(request),
            {name: either(name) for name in time.faults},
        )
