import functools
import hashlib
import http.server
import re
import threading

import pytest
from click.testing import CliRunner

import ynat
from ynat.cli import app
from ynat.data import paper

NAME = "data_task/file.csv"


class Handler(http.server.SimpleHTTPRequestHandler):
    stalls = 0

    def do_GET(self):
        if Handler.stalls:
            Handler.stalls -= 1
            threading.Event().wait(1)
        else:
            super().do_GET()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A stand-in for the authors' repository, on this machine."""
    (tmp_path / "site" / "data_task").mkdir(parents=True)
    (tmp_path / "site" / NAME).write_bytes(b"1,2\n")
    handler = functools.partial(Handler, directory=tmp_path / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        monkeypatch.setenv("YNAT_DATA_URL", f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
        monkeypatch.setitem(paper.SHA256, NAME, hashlib.sha256(b"1,2\n").hexdigest())
        monkeypatch.delenv("YNAT_DATA_DIR", raising=False)
        monkeypatch.setenv("YNAT_CACHE_DIR", str(tmp_path / "cache"))
        yield tmp_path / "site"
        running.shutdown()


@pytest.fixture
def built(monkeypatch):
    studies = []
    monkeypatch.setattr("ynat.book.build.build", lambda study, out, draws: studies.append(study) or [])
    return studies


def test_a_file_is_downloaded_once(server):
    assert paper.fetch(NAME).read_bytes() == b"1,2\n"
    (server / NAME).unlink()
    assert paper.fetch(NAME).read_bytes() == b"1,2\n"


def test_a_stalled_request_is_tried_again(server, monkeypatch):
    monkeypatch.setattr(paper, "TIMEOUT_SECONDS", 0.3)
    monkeypatch.setattr(Handler, "stalls", 2)
    assert paper.fetch(NAME).read_bytes() == b"1,2\n"
    assert Handler.stalls == 0


def test_a_damaged_download_is_replaced(server):
    paper.fetch(NAME).write_bytes(b"1,")
    assert paper.fetch(NAME).read_bytes() == b"1,2\n"


def test_a_checkout_with_windows_line_ends_gives_the_same_data(real, tmp_path, monkeypatch):
    for name in paper.DATA:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(re.sub(b"\r?\n", b"\r\n", paper.fetch(name).read_bytes()))
    monkeypatch.setenv("YNAT_DATA_DIR", str(tmp_path))
    assert ynat.read_trials("paper").equals(real)


def test_a_local_copy_is_checked_too(server, monkeypatch):
    monkeypatch.setenv("YNAT_DATA_DIR", str(server))
    assert paper.fetch(NAME) == server / NAME
    (server / NAME).write_bytes(b"1,3\n")
    with pytest.raises(ynat.YnatError, match="wrong SHA-256"):
        paper.fetch(NAME)


def test_a_build_without_data_falls_back_and_says_so(server, built):
    result = CliRunner().invoke(app, ["build"])
    assert result.exit_code == 0
    assert "SIMULATED" in result.output
    assert "YNAT_DATA_DIR" in result.output
    assert built[0].settings.data == "simulated"


def test_asking_for_the_paper_never_falls_back(server, built):
    assert isinstance(CliRunner().invoke(app, ["build", "--data", "paper"]).exception, paper.Unreachable)
    assert not built


def test_a_wrong_download_never_falls_back(server, built, tmp_path):
    (server / paper.TRIALS).parent.mkdir()
    (server / paper.TRIALS).write_text("tampered")
    assert "wrong SHA-256" in str(CliRunner().invoke(app, ["build"]).exception)
    assert not built
    assert not (tmp_path / "cache" / "paper" / paper.TRIALS).exists()
