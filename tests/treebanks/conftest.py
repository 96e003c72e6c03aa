import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ud_treebanks import download, fetch, servers, sources


class Server(ThreadingHTTPServer):
    """A loopback server. `answers` maps a path to its answers in turn; the last one repeats."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers = {}
        self.asked = []
        self.closing = threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        answers = self.server.answers.get(self.path, [404])
        answer = answers.pop(0) if answers[1:] else answers[0]
        match answer() if callable(answer) else answer:
            case bytes(body):
                self.answer(200, body, {"Content-Length": len(body)})
            case int(status):
                self.answer(status, b"no", {})
            case ("retry after", seconds):
                self.answer(429, b"", {"Retry-After": seconds})
            case ("cut", body):
                self.answer(200, body[: len(body) // 2], {"Content-Length": len(body)})
            case ("cut unannounced", body):
                self.answer(200, body[: len(body) // 2], {})
            case ("stall", body):
                self.answer(200, body[:5], {"Content-Length": len(body)})
                self.server.closing.wait()
            case "silence":
                self.server.closing.wait()
            case "hang up":
                pass

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture(scope="session")
def running_server():
    yield from serving()


@pytest.fixture(scope="session")
def second_server():
    yield from serving()


@pytest.fixture(autouse=True)
def server(running_server, second_server, monkeypatch):
    """Stands in for GitHub and LINDAT in every test here, so that none can reach them."""
    for each in (running_server, second_server):
        each.answers.clear()
        each.asked.clear()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(servers, "GITHUB", running_server.url + "/github")
    monkeypatch.setattr(servers, "GITHUB_FILES", running_server.url + "/raw")
    monkeypatch.setattr(fetch, "OFFICIAL_RUNS", running_server.url + "/lindat/runs.tgz")
    monkeypatch.setattr(sources, "LINDAT", second_server.url + "/lindat")
    return running_server


@pytest.fixture
def lindat(server, second_server):
    return second_server


class Clock:
    def __init__(self):
        self.time, self.pauses = 0, []

    def monotonic(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds
        self.pauses.append(seconds)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The downloader's time, which passes only when it sleeps."""
    clock = Clock()
    monkeypatch.setattr(download, "time", clock)
    monkeypatch.setattr(download, "DOWNLOADER", download.Downloader())
    return clock


@pytest.fixture
def sample():
    """Valid CoNLL-U with what real files hold and lenient readers change."""
    lines = [
        "# newdoc id = d1",
        "#tight=comment ",
        "# free comment",
        "# free comment",
        "# sent_id = a",
        "# text_en = a gloss",
        "1-2¦del¦_¦_¦_¦_¦_¦_¦_¦Gloss=of.the",
        "1¦de¦de¦ADP¦_¦_¦3¦case¦3:case¦_",
        "2¦el¦el¦DET¦d¦PronType=Art|Definite=Def¦3¦det¦_¦Note=a=b",
        "2.1¦va¦ir¦VERB¦_¦_¦_¦_¦0:root¦_",
        "3¦río  alto¦río alto¦NOUN¦_¦_¦0¦root¦_¦Gloss=river|SpaceAfter=No",
        "4¦.¦.¦PUNCT¦_¦_¦3¦punct¦_¦_",
        "",
        "# sent_id = b",
        "1¦#1¦_¦X¦_¦_¦0¦root¦_¦_",
        "2¦_¦_¦X¦_¦_¦1¦nmod:poss¦_¦_",
        "3¦a\u2028\ufeff\xa0b¦_¦X¦_¦_¦1¦dep¦_¦End=\xa0",
        "",
    ]
    return "".join(line.replace("¦", "\t") + "\n" for line in lines)


@pytest.fixture
def folder(tmp_path, sample):
    def make(name, *files):
        (tmp_path / name).mkdir(parents=True)
        for file in files:
            (tmp_path / name / file).write_bytes(sample.encode())
        return tmp_path / name

    return make
