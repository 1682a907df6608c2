import functools
import hashlib
import http.server
import threading

import pytest

import gradiator as gr
from gradiator.data import corpus, downloads

NAME, CONTENT = "tinyshakespeare.txt", b"To be, or not to be.\n" * 20


@pytest.fixture
def server(tmp_path, monkeypatch):
    (tmp_path / "input.txt").write_bytes(CONTENT)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/input.txt"
        monkeypatch.setitem(downloads.DOWNLOADS, NAME, (url, f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"))
        monkeypatch.setenv("GRADIATOR_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        corpus.built_in.cache_clear()
        yield server
        server.shutdown()
    corpus.built_in.cache_clear()


def test_a_text_is_downloaded_once_and_again_if_damaged(server, tmp_path):
    assert gr.Experiment.load("shakespeare").dataset().corpus.text == CONTENT.decode()
    downloads.fetch(NAME).write_text("damaged")
    assert downloads.fetch(NAME).read_bytes() == CONTENT
    (tmp_path / "input.txt").unlink()
    assert downloads.fetch(NAME).read_bytes() == CONTENT


def test_the_wrong_file_is_refused_and_not_kept(server, tmp_path):
    (tmp_path / "input.txt").write_text("<h1>Please log in</h1>")
    with pytest.raises(gr.DataError, match="wrong checksum"):
        downloads.fetch(NAME)
    assert list((tmp_path / "home" / "downloads").iterdir()) == []


def test_offline_it_says_which_file_to_put_where(server, tmp_path):
    server.shutdown()
    server.server_close()
    experiment, path = gr.Experiment.load("shakespeare"), tmp_path / "home" / "downloads" / NAME
    assert f"/input.txt and save it as {path}." in experiment.problem()
    path.write_bytes(CONTENT)
    assert experiment.problem() == ""
