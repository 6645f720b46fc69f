import signal
import socket

import httpx
import psutil

from seasoned.dashboard.app import FORMS, MAX_FORM_BYTES, PAGES
from tests.support.launching import fake_browser, running
from tests.support.product import run, seed


def test_ui_prints_its_address_first_listens_on_loopback_and_stops_at_ctrl_c(repo, tmp_path):
    with running(repo, "ui", "--no-open", BROWSER=fake_browser(tmp_path)) as process:
        address = httpx.URL(process.stdout.readline().strip())
        assert httpx.get(address, timeout=60).status_code == 200
        assert httpx.get(address.copy_with(query=None)).status_code == 403
        assert {each.laddr.ip for each in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate()
    assert (process.returncode, output) == (130, "")
    assert "Traceback" not in errors and address.params["token"] not in errors
    assert not (tmp_path / "opened").exists()


def test_a_port_in_use_is_named(repo):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in run(repo, "ui", "--no-open", "--port", taken.getsockname()[1], status=1).stderr


def test_every_route_needs_the_token(client, address):
    assert client.get("/static/page.css").status_code == 200
    for path in [*PAGES, *FORMS, "/static/page.css", "/nowhere"]:
        for token in ("", "wrong", "é", address.params["token"][:-1]):
            answer = client.request("POST" if path in FORMS else "GET", path, params={"token": token})
            assert answer.status_code == 403 and "valid token" in answer.text


def test_a_foreign_host_or_origin_is_refused_even_with_the_token(scope, client, address):
    rollback, port = f"/releases/{seed(scope, 'kept').id}/rollback", address.port
    hosts = ["example.invalid", f"example.invalid:{port}", f"127.0.0.1.example.invalid:{port}", f"127.0.0.1:{port + 1}"]
    foreign = [{"Host": host} for host in hosts] + [{"Origin": f"http://{host}"} for host in hosts]
    for headers in [*foreign, {"Origin": "null"}]:
        assert client.get("/", headers=headers).status_code == 403
        assert client.post(rollback, headers=headers).status_code == 403
    assert client.post(rollback, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert client.get(rollback).status_code == 405
    assert client.post(rollback, data={"reason": "x" * MAX_FORM_BYTES}).status_code == 413
    assert "over the limit" in client.post(rollback, data={"reason": "x" * 501}).text
    assert scope.store.releases.count("1") == 1
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert client.post(rollback, headers=own).status_code == 303
