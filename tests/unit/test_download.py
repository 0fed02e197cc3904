import gzip
import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from support import ROOT

from doppio.corpus.download import fetch
from doppio.corpus.listing import CorpusListing, Download
from doppio.corpus.pairs import Languages
from doppio.errors import DoppioError

TEXT = b"one\ntwo\n" * 50
PACKED = gzip.compress(TEXT, mtime=0)


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A file on a loopback server, and its entry in a listing."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{http.server_port}/served"
        entry = Download(
            name="a.en.gz", url=url, sha256=sha256(PACKED), content_sha256=sha256(TEXT)
        )
        yield tmp_path / "served", entry
        http.shutdown()


@pytest.mark.parametrize(
    ("answer", "message"),
    [(b"<html>Busy</html>", "wrong SHA-256"), (PACKED[:20], "wrong SHA-256"), (None, "404")],
)
def test_a_bad_answer_leaves_nothing_and_a_rerun_recovers(served, tmp_path, answer, message):
    path, entry = served
    if answer:
        path.write_bytes(answer)
    with pytest.raises(DoppioError, match=message):
        fetch(entry, tmp_path / "downloads")
    assert list((tmp_path / "downloads").iterdir()) == []
    path.write_bytes(PACKED)
    fetch(entry, tmp_path / "downloads")
    assert (tmp_path / "downloads/a.en.gz").read_bytes() == PACKED


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.en.gz", PACKED), ("a.en.gz", gzip.compress(TEXT, 1, mtime=0)), ("a.en", TEXT)],
)
def test_a_file_already_there_is_checked_and_used(served, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    fetch(served[1], tmp_path)  # the server has nothing to give
    (tmp_path / name).write_bytes(content[:-12])
    with pytest.raises(DoppioError, match="is not the expected file"):
        fetch(served[1], tmp_path)
    assert (tmp_path / name).read_bytes() == content[:-12]


def test_pip_fetches_a_wheel_made_for_another_python(tmp_path, monkeypatch):
    wheel = tmp_path / "toy-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        metadata = "Metadata-Version: 2.1\nName: toy\nVersion: 1.0\nRequires-Python: ==3.12.*\n"
        archive.writestr("toy-1.0.dist-info/METADATA", metadata)
        archive.writestr("toy-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    entry = Download(name=wheel.name, pip="toy==1.0", sha256=sha256(wheel.read_bytes()))
    with pytest.raises(DoppioError, match=r"cannot download toy==2\.0 with pip .*--downloads"):
        fetch(entry.model_copy(update={"pip": "toy==2.0"}), tmp_path / "downloads")
    fetch(entry, tmp_path / "downloads")
    assert (tmp_path / "downloads" / wheel.name).read_bytes() == wheel.read_bytes()


def test_only_the_pairs_languages_are_fetched():
    listing = CorpusListing.load(ROOT / "local/corpus.yaml")
    assert len(listing.sources("train", Languages("en", "de"))) == 4
    assert len(listing.downloads_for(Languages("en", "fr"))) == 3


def test_the_multi30k_checksums_are_those_of_the_real_files(shared):
    listing = CorpusListing.load(ROOT / "egs/multi30k/local/corpus.yaml")
    assert len(listing.files) == 9
    for file in listing.files:
        content = (shared / "data/multi30k" / file.name).read_bytes()
        assert (file.sha256, file.content_sha256) == (
            sha256(content),
            sha256(gzip.decompress(content)),
        )
