"""Small archives with the layout and the oddities of WMT's, and a loopback server for them."""

import gzip
import hashlib
import io
import random
import tarfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from support import toy_pair

PAIRS = 60  # in each training corpus
HELD_OUT = 12
# Each archive's place on its server, and its corpora with their languages beside English.
TRAINING = {
    "wmt16/translation-task/training-parallel-nc-v11.tgz": (
        "training-parallel-nc-v11/news-commentary-v11.{}-en",
        ("cs", "de", "ru"),
    ),
    "wmt14/training-parallel-nc-v9.tgz": ("training/news-commentary-v9.{}-en", ("cs", "de", "fr")),
    "wmt13/training-parallel-commoncrawl.tgz": ("commoncrawl.{}-en", ("cs", "de", "es", "fr")),
    "wmt13/training-parallel-europarl-v7.tgz": ("training/europarl-v7.{}-en", ("de", "es", "fr")),
    "wmt13/training-parallel-un.tgz": ("un/undoc.2000.{}-en", ("es", "fr")),
    "wmt10/training-giga-fren.tar": ("giga-fren.release2.fixed", ("fr",)),
}
DEV, TEST = "wmt19/translation-task/dev.tgz", "wmt14/test-full.tgz"
_APPLE_DOUBLE = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        \xff\xfe"
_SWAP = b"b0VIM 7.3\x00\x00\x10\xff\xfe"


def pairs_of(corpus, language, count=PAIRS):
    """Every sentence names its corpus, and a translation its language too."""
    rng = random.Random(corpus)
    pairs = (toy_pair(rng) for _ in range(count))
    tag = hashlib.sha256(corpus.encode()).hexdigest()[:4]
    return [
        (f"{english} AT&T {tag} {n}", f"{other} AT&T {tag} {n} {language}")
        for n, (english, other) in enumerate(pairs)
    ]


def write_archives(folder):
    """Return the archives' paths below `folder`."""
    archives = {place: _training(*about) for place, about in TRAINING.items()}
    archives[DEV], archives[TEST] = {}, {}
    for language in ("cs", "de", "fr"):
        for year in ("newstest2012", "newstest2013"):
            sides = zip(*pairs_of(year, language, HELD_OUT), strict=True)
            for code, lines in zip(("en", language), sides, strict=True):
                archives[DEV][f"dev/{year}.{code}"] = _text(lines)
                archives[DEV] |= _sgml(f"dev/{year}", code, lines)
        name = f"newstest2014-{language}en"
        sides = zip(*pairs_of(name, language, HELD_OUT), strict=True)
        for code, lines in zip(("en", language), sides, strict=True):
            archives[TEST] |= _sgml(f"test-full/{name}", code, lines)
    for place, members in archives.items():
        _write_tar(folder / place, members)
    return list(archives)


def write_table(table, folder, address, checksums=True):
    """A table for --sources that names each archive in `folder`, which is served at `address`."""
    rows = ["url\tchecksum"]
    for place in (*TRAINING, DEV, TEST):
        kind = "md5" if place == TEST else "sha256"
        digest = hashlib.new(kind, (folder / place).read_bytes()).hexdigest()
        rows.append(f"{address}/{place}\t" + f"{kind}:{digest}" * checksums)
    table.write_text("".join(f"{row}\n" for row in rows))
    return table


@contextmanager
def serving(folder):
    """Yield the address, and the list of the paths that are asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def _training(pattern, languages):
    members = {}
    for language in languages:
        prefix = pattern.format(language)
        english, other = map(_text, zip(*pairs_of(prefix, language), strict=True))
        if "news-commentary" in prefix:  # bare CRs, and not as many on the two sides
            english, other = english.replace(b" ", b"\r", 3), other.replace(b" AT", b"\rAT", 5)
        if "commoncrawl" in prefix:
            members[f"{prefix}.annotation"] = b"http://example.org/a\thttp://example.org/b\t1\t60\n"
        for code, text in (("en", english), (language, other)):
            if "giga" in prefix:
                members[f"{prefix}.{code}.gz"] = gzip.compress(text, mtime=0)
            else:
                members[f"{prefix}.{code}"] = text
    return members


def _text(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def _sgml(prefix, code, lines):
    segments = [f'<seg id="{n}">{line}</seg>' for n, line in enumerate(lines, 1)]
    document = ['<doc sysid="ref" docid="1" genre="news" origlang="en">', "<p>", *segments, "</p>"]
    return {
        f"{prefix}-{role}.{code}.sgm": _text(
            [f'<{role}set setid="newstest" srclang="any">', *document, "</doc>", f"</{role}set>"]
        )
        for role in ("src", "ref")
    }


def _write_tar(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz" if path.suffix == ".tgz" else "w") as tar:
        for name, content in members.items():
            folder, slash, bare = name.rpartition("/")
            strays = {f"._{bare}": _APPLE_DOUBLE, f".{bare}.swp": _SWAP, f"{bare}.swp": _SWAP}
            for each, data in (strays | {bare: content}).items():
                info = tarfile.TarInfo(folder + slash + each)
                info.size = len(data)
                tar.addfile(info, io.BytesIO(data))
