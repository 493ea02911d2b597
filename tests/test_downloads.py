"""Downloads from a server on this machine that fails as public ones do."""

import hashlib
import http.server
import os
import stat
import threading
import time
from pathlib import Path

import pytest

from sp2rl import InputError
from sp2rl.data import downloads as datasets

CONTENT = b"a N B-NP\n" * 50


@pytest.fixture
def answers(tmp_path, monkeypatch):
    """A list of the server's next answers: a status, or `cut` for half of the file."""
    waiting = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            answer = waiting.pop(0)
            self.send_response(200 if answer == "cut" else answer)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(CONTENT[:200] if answer == "cut" else CONTENT)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SP2RL_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("SP2RL_DATA", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(time, "sleep", lambda seconds: None)
        files = {"train.txt": hashlib.sha256(CONTENT).hexdigest()}
        monkeypatch.setitem(datasets.datasets()["conll2000"]["splits"], "train", files)
        yield waiting
        server.shutdown()


def test_a_download_that_fails_is_tried_again(answers):
    answers += [503, "cut", 200]
    assert Path(datasets.locate("conll2000:train").path).read_bytes() == CONTENT
    assert not answers


@pytest.mark.parametrize(("status", "shown"), [(404, "404 Not Found"), (429, "429 Too Many")])
def test_a_failure_shows_the_status_and_leaves_no_file(answers, status, shown, tmp_path):
    answers += [status] * 3
    with pytest.raises(InputError, match=f"cannot download .*/train.txt .HTTP {shown}"):
        datasets.locate("conll2000:train")
    assert not list((tmp_path / "conll2000").iterdir())


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o002, 0o664), (0o077, 0o600)])
def test_a_download_has_the_mode_that_the_umask_gives(answers, umask, mode):
    answers.append(200)
    before = os.umask(umask)
    try:
        path = datasets.locate("conll2000:train").path
    finally:
        os.umask(before)
    assert stat.S_IMODE(os.stat(path).st_mode) == mode
