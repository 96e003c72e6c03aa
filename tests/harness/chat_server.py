"""A chat endpoint on loopback, which knows the gold trees and misbehaves as it is told."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ud_treebanks.sentences import words

COLUMNS = ("id", "form", "upos", "head", "deprel")


def forms_of(sentence):
    return tuple(word["form"] for word in words(sentence))


def asked_forms(message):
    return tuple(line.partition("\t")[2] for line in message["content"].split("\n") if "\t" in line)


def table(sentence, **changes):
    """The sentence's gold table, with these columns replaced."""
    rows = ({**word, **changes} for word in words(sentence))
    return "\n".join("\t".join(str(row[column]) for column in COLUMNS) for row in rows)


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, finish_reason="stop", model="mock"):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    return Response({"model": model, "choices": [choice], "usage": usage})


def refusal(status, message, code=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response({"error": {"message": message, "code": code}}, status, headers)


class ChatServer(ThreadingHTTPServer):
    def __init__(self, gold):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.gold = {forms_of(sentence): sentence for sentence in gold}
        #: The body and the Authorization header of each request.
        self.requests, self.keys = [], []
        #: Given a gold sentence and the request, it returns a Response, or None for the right one.
        self.behave = lambda sentence, request: None
        #: A handler that waits for this is silent until the test ends.
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.append(self.headers["Authorization"])
        sentence = self.server.gold.get(asked_forms(request["messages"][-1]))
        response = self.server.behave(sentence, request)
        response = response or completion(table(sentence) if sentence else "I do not know.")
        body = response.body if isinstance(response.body, str) else json.dumps(response.body)
        with suppress(OSError):  # The client may have timed out, or been killed.
            self.send_response(response.status)
            for name, value in {"Content-Type": "application/json", **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass
