"""Who may talk to the app: only a page that it served itself, at the address that it printed."""

import secrets
from dataclasses import dataclass, field

from flask import Flask, abort, redirect, request
from werkzeug import Response

HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass
class Access:
    """The token starts every path. A cookie would go to every other server on this machine too."""

    token: str = field(default_factory=secrets.token_urlsafe)
    # Leads to the token, once. It stands in for it on the browser's command line, which other users can read.
    ticket: str | None = field(default_factory=secrets.token_urlsafe)

    def guard(self, app: Flask) -> None:
        """Have the app refuse every other request."""
        app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]
        app.before_request(self._admit)
        app.after_request(_with_headers)

    def _admit(self) -> Response | None:
        own_origin = f"http://{request.host}"  # raises for a host that is not trusted
        if request.origin not in (None, own_origin):
            abort(403, "Requests from other sites are refused.")
        given = request.path.split("/")[1].encode()
        if self.ticket and secrets.compare_digest(given, self.ticket.encode()):
            self.ticket = None
            return redirect(f"/{self.token}/")
        if not secrets.compare_digest(given, self.token.encode()):
            abort(403, "Open the whole address that `tracklace review` printed; it is new at each start.")
        return None


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response
