"""A person at a browser, as far as the recorder can tell: real mouse and key events over CDP."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright
from prefect_readback.browser.host import find_browser

READBACK = [sys.executable, "-m", "prefect_readback.cli"]


@contextlib.contextmanager
def running_browser(folder):
    """A Chromium of the user's own. Gives its debugging port."""
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--no-first-run"]
    flags += ["--disable-component-update", "--disable-dev-shm-usage", "--window-size=1280,900"]
    command = [find_browser(), *flags, "--remote-debugging-port=0", f"--user-data-dir={folder}"]
    # A group of its own, since the command may be a script that starts the real browser.
    process = subprocess.Popen([*command, "data:,mail"], stderr=subprocess.DEVNULL, process_group=0)
    try:
        noted = Path(folder, "DevToolsActivePort")
        while not (noted.exists() and "\n" in noted.read_text()):
            assert process.poll() is None, "the browser did not start"
            time.sleep(0.05)
        yield noted.read_text().split()[0]
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def demonstrate(port, arguments, job, **options):
    """Run `readback record` with these arguments, do `job(page)`, close its tabs. Gives stdout."""
    command = [*READBACK, *map(str, arguments), "--cdp", port]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as recorder:
        try:
            assert recorder.stdout.readline().startswith("Recording")
            with sync_playwright() as playwright:
                context = playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{port}").contexts[
                    0
                ]
                context.set_default_timeout(60_000)
                try:
                    job(next(page for page in context.pages if page.url.startswith("http")))
                finally:  # or the next test would take this one's tab for its own
                    context.clear_cookies()
                    for page in context.pages:
                        if page.url.startswith("http"):
                            page.close()
            output = recorder.stdout.read()
            assert recorder.wait() == 0
            return output
        finally:
            recorder.kill()


def type_into(field, text):
    field.click()
    field.press_sequentially(text)


def sign_in_to_clinic(page, clinic):
    type_into(page.get_by_label("Username"), clinic.credentials.username)
    type_into(page.get_by_label("Password"), clinic.credentials.password)
    page.keyboard.press("Enter")


def readback(*arguments, expect=0, **options):
    """Run a command, and give all that it printed."""
    command = [*READBACK, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout + done.stderr
