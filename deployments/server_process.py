"""The program behind `local_server`: a Prefect server that ends when its parent does."""

import gc
import os
import signal
import socket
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
    # Prefect takes many seconds to start, in which another program could be given the port.
    place = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if os.name == "posix":
        place.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    place.bind(("127.0.0.1", port))

    gc.disable()  # starting makes millions of objects that stay
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=embedded, final=True)
    gc.freeze()
    gc.enable()
    config = uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run(sockets=[place])


if __name__ == "__main__":
    main(int(sys.argv[1]), embedded=sys.argv[2] == "embedded")
