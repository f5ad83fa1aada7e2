import json
import signal
import ssl
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from http.client import HTTPSConnection
from pathlib import Path
from shutil import which
from time import sleep

import pytest

from nerfw.errors import ConfigError
from nerfw.serving.access import Access
from nerfw.serving.server import listen


@contextmanager
def running(*arguments):
    command = [Path(sys.executable).with_name("nerfw"), "serve", *arguments, "--port", "0"]
    with subprocess.Popen(command, stdout=-1, stderr=subprocess.STDOUT, text=True) as process:
        try:
            line = process.stdout.readline()
            assert "://127.0.0.1:" in line
            yield process, int(line.rpartition(":")[2])
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch.")
def test_it_takes_the_options_of_tag_and_finishes_on_sigterm(
    model_folder, tmp_path, cli, client_of
):
    (fixes := tmp_path / "fixes.csv").write_text("term,action,label,code\nzork,always,Drug,Z1\n")
    options = ["--corrections", fixes, "--set", "stages.context.explain=true", "--min-score", "0.9"]
    text = "Zebulon denies chest pain. No zork, and no glorbic pain."
    expected = json.loads(cli(["tag", model_folder, "--text", text, *options]).stdout)
    assert "Z1" in str(expected) and "negated_cue" in str(expected)
    body = json.dumps({"text": text}).encode()
    with running(model_folder, *options) as (process, port):
        client = client_of(port)
        assert client.ask(path="/tag?text=Zebulon")[0] == 405
        with closing(client.begin(body)) as connection:
            process.send_signal(signal.SIGTERM)
            with pytest.raises(ConnectionRefusedError):
                for _ in range(600):
                    with suppress(ConnectionResetError):
                        client.ask(path="/health")
                    sleep(0.05)
            connection.send(body)
            assert json.loads(connection.getresponse().read()) == expected
        assert (process.communicate(timeout=60)[0], process.returncode) == ("", 0)


@pytest.mark.skipif(not which("openssl"), reason="It makes a certificate with openssl.")
def test_https(model_folder, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=nerfw -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    trusting = ssl.create_default_context(cafile=certificate)
    with (
        running(model_folder, "--tls-cert", certificate, "--tls-key", key) as (_, port),
        closing(HTTPSConnection("127.0.0.1", port, context=trusting)) as connection,
    ):
        connection.request("GET", "/health")
        assert connection.getresponse().status == 200


def test_any_address_but_loopback_needs_a_token():
    for host in "127.0.0.1", "127.0.0.2", "::1", "localhost":
        Access().check_address(host)
    for host in "0.0.0.0", "::", "", "0", "192.0.2.1", "clinic.example":
        Access("long-enough-for-a-token").check_address(host)
        with pytest.raises(ConfigError, match="NERFW_TOKEN"):
            Access().check_address(host)


def test_mistakes_get_one_message(cli, tmp_path):
    # There is no model, so nothing would listen even if a check were missing.
    serve = ["serve", tmp_path / "none"]
    unset = {"NERFW_TOKEN": None}
    assert "needs a token" in cli([*serve, "--host", "0.0.0.0"], 1, env=unset).stderr
    for token in "", "short":
        assert "16 ASCII" in cli(serve, 1, env={"NERFW_TOKEN": token}).stderr
    with listen("127.0.0.1", 0) as taken, pytest.raises(ConfigError, match="another --host or"):
        listen(*taken.getsockname())
