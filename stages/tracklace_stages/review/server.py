"""`tracklace review`: serve the app on this machine until Ctrl-C."""

import logging
import signal
import socket
import webbrowser
from pathlib import Path
from threading import Thread

from werkzeug.serving import make_server

from tracklace.errors import InputError
from tracklace_stages.review.access import HOST, Access
from tracklace_stages.review.app import create_app
from tracklace_stages.review.folder import Folder

logger = logging.getLogger(__name__)


def serve(out: Path, port: int, opens_browser: bool) -> None:
    """Port 0 is any free one. Raises `InputError` for a port or a folder that cannot be used."""
    folder, access = Folder(out), Access()
    try:
        listener = socket.create_server((HOST, port))  # Werkzeug would exit the process on an error
    except (OSError, OverflowError) as error:
        raise InputError(f"--port {port}: {error}; choose another, or leave it out") from None
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    for stop in (signal.SIGINT, signal.SIGTERM):  # a background job is born deaf to the first
        signal.signal(stop, signal.default_int_handler)
    with listener:
        server = make_server(HOST, port, create_app(folder, access), threaded=True, fd=listener.fileno())
        address = f"http://{HOST}:{listener.getsockname()[1]}"
        print(
            f"Review at {address}/{access.token}/\nAnswers are saved as you give them. Ctrl-C stops.",
            flush=True,
        )
        if opens_browser:
            Thread(target=webbrowser.open, args=[f"{address}/{access.ticket}"], daemon=True).start()
        server.serve_forever()
    if folder.follower.is_behind:
        logger.info("Bringing the results up to date")
    folder.follower.close()
