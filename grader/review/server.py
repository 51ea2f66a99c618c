"""Serves the review pages on the loopback address, to requests that have the token."""

import logging
import os
import secrets
import socket
import webbrowser
from pathlib import Path

from flask import Flask, Response, request
from jinja2 import FileSystemLoader, StrictUndefined
from waitress.server import create_server

from grader.gradebook.editing.answers import StaleEditError
from grader.gradebook.publishing import publish_results
from grader.gradebook.rules import scores
from grader.gradebook.rules.history import MERGE_ORIGIN
from grader.gradebook.storage.connection import open_store, resolve_store_path
from grader.model.digests import compute_short_digest
from grader.model.errors import GraderError
from grader.render import html
from grader.render.phrases import format_count
from grader.review import (
    attachments,
    commands,
    groups,
    ordering,
    overview,
    similar_pairs,
    student,
    written_items,
)
from grader.review.address import ServerAddress, load_last_address, save_address
from grader.review.context import ReviewSession, get_tab_id

_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; "
    "base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def create_app(results_directory: Path, reviewer_name: str, address: ServerAddress) -> Flask:
    token = address.token
    # The token is in the path and not in a cookie, which other ports of this host would be sent.
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.jinja_loader = FileSystemLoader([Path(__file__).with_name("templates"), html.TEMPLATES])
    app.jinja_env.globals.update(
        html.TEMPLATE_GLOBALS,
        scores=scores,
        format_count=format_count,
        get_tab_id=get_tab_id,
        MERGE_ORIGIN=MERGE_ORIGIN,
    )
    app.jinja_env.trim_blocks = True
    app.jinja_env.undefined = StrictUndefined
    client_config = {
        "secret": address.secret,
        "outbox": compute_short_digest(
            resolve_store_path(results_directory).resolve(), reviewer_name
        ),
    }
    app.context_processor(
        lambda: {"reviewer": app.config["REVIEWER"], "client_config": client_config}
    )
    app.config.update(
        TRUSTED_HOSTS=["127.0.0.1", "localhost"],
        REVIEWER=ReviewSession(results_directory, reviewer_name),
    )
    for module in (overview, written_items, student, groups, similar_pairs, attachments, commands):
        app.register_blueprint(module.blueprint, url_prefix=f"/{token}")

    @app.before_request
    def require_token() -> Response | None:
        if secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            return None
        message = "Open the address that `grade review` printed: it is new each time it starts."
        return Response(message, 403, {"X-Review-Run": address.run_id}, mimetype="text/plain")

    @app.after_request
    def add_security_headers(response: Response) -> Response:
        for name, value in _SECURITY_HEADERS.items():
            response.headers.setdefault(name, value)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.errorhandler(GraderError)
    def handle_grader_error(error: GraderError) -> Response:
        status = 409 if isinstance(error, StaleEditError) else 400
        return Response(str(error), status, mimetype="text/plain")

    return app


def _open_listener(requested_port: int, last_port: int) -> socket.socket:
    """Listen on `requested_port`, or if that is 0 on `last_port`, or else on any free port.

    Tabs that are still open reconnect to `last_port`.
    """
    try:
        return socket.create_server(("127.0.0.1", requested_port or last_port))
    except OSError as error:
        if requested_port:
            raise GraderError(
                f"Port {requested_port} cannot be used ({os.strerror(error.errno or 0)}): "
                "choose another with --port, or leave that out."
            ) from error
    return socket.create_server(("127.0.0.1", 0))


def serve_review(
    results_directory: Path, reviewer_name: str, port: int, open_browser: bool
) -> None:
    """Serve the review pages for `results_directory` until interrupted."""
    with open_store(results_directory) as store:
        written_item_ids = [
            item.id for item in publish_results(store).setup.items if item.is_written
        ]
        texts = max(map(store.load_answer_texts, written_item_ids), key=len, default={})
        notice = "Every change is saved at once."
        if source := store.get_read_only_source():
            notice = f"{source} is read-only, so changes are refused."
    last = load_last_address(results_directory, reviewer_name)
    listener = _open_listener(port, last.port)
    address = ServerAddress(listener.getsockname()[1], last.secret)
    save_address(results_directory, reviewer_name, address)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        create_app(results_directory, reviewer_name, address), sockets=[listener], threads=6
    )
    print(
        f"Grading as {reviewer_name} at {address.url}\n{notice} Ctrl-C stops.",
        flush=True,
    )
    ordering.preload_ordering(texts)
    if open_browser:
        webbrowser.open(address.url)
    server.run()
