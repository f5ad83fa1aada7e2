from pathlib import Path
from typing import Any

import click

from nerfw.cli import _options
from nerfw.serving.access import TOKEN_VARIABLE, Access

_pem = click.Path(path_type=Path, exists=True, dir_okay=False)


@click.command()
@click.argument("model", type=_options.path)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="N",
    help="Listen on this port. 0 takes any free one.  [default: 8000]",
)
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help=f"Listen here. Any but loopback needs {TOKEN_VARIABLE}.  [default: 127.0.0.1]",
)
@click.option("--tls-cert", type=_pem, metavar="FILE", help="Serve HTTPS with this certificate.")
@click.option("--tls-key", type=_pem, metavar="FILE", help="Its key, if that is another file.")
@click.option(
    "--max-bytes",
    type=click.IntRange(min=1),
    default=Access.max_bytes,
    metavar="N",
    help=f"Refuse a larger request.  [default: {Access.max_bytes}]",
)
@click.option(
    "--max-requests",
    type=click.IntRange(min=1),
    default=Access.max_requests,
    metavar="N",
    help=f"Refuse more at once.  [default: {Access.max_requests}]",
)
@_options.min_score
@_options.corrections
@_options.settings
@_options.jobs
def command(model: Path, host: str, port: int, **run: Any) -> None:
    """Tag notes over HTTP, and on a page.

    POST /tag takes {"text": ...} or {"texts": [...]}. If NERFW_TOKEN is set, each request must
    bear it. On SIGTERM or Ctrl-C, the server answers the requests that it has.
    """
    import gc
    import os
    import signal
    import sys
    from importlib.util import find_spec

    from nerfw.errors import ConfigError

    if run["tls_key"] and not run["tls_cert"]:
        raise click.UsageError("--tls-key needs --tls-cert.")
    access = Access(os.environ.get(TOKEN_VARIABLE), run["max_bytes"], run["max_requests"])
    access.check_address(host)
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise ConfigError(
            "The server needs an extra. "
            "In a checkout of clinical-nerfw, run: pip install '.[serve]'"
        )

    from nerfw.model import load
    from nerfw.native.memory import keep_freed_memory
    from nerfw.recipes import parse_settings
    from nerfw.serving import app, server

    keep_freed_memory()
    _options.warn_of_idle_min_score(model, run["min_score"])
    loaded = load(model, jobs=run["jobs"])
    loaded = loaded.adjusted(parse_settings(run["settings"]), corrections=run["corrections"])
    application = app.create_app(loaded, access, min_score=run["min_score"])
    gc.freeze()  # No collection need walk the model.
    with server.listen(host, port) as listener:
        for stop in signal.SIGTERM, signal.SIGINT:  # Being told to stop is no failure.
            signal.signal(stop, lambda *_: sys.exit(0))
        server.run(application, listener, run["tls_cert"], run["tls_key"])
