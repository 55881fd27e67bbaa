"""The program behind `local_server`: a Prefect server that ends when its parent does."""

import os
import signal
import sys
import threading
import time


def _end_with_parent() -> None:
    # The parent holds the other end of this pipe, so even `kill -9` closes it.
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(10)
    os._exit(1)


def main(port: int, embedded: bool) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()

    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=embedded, final=True)
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="error", timeout_graceful_shutdown=2)


if __name__ == "__main__":
    main(int(sys.argv[1]), embedded=sys.argv[2] == "embedded")
