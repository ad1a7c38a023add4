"""An editor's side of the protocol, talking to a real `dryfit server` over its pipes."""

import json
import queue
import subprocess
import sys
import threading
from pathlib import Path

WHOLE = {"start": {"line": 0, "character": 0}, "end": {"line": 100_000, "character": 0}}


def at(line, character):
    return {"line": line, "character": character}


def uri_of(name):
    return name if ":" in str(name) else Path(name).absolute().as_uri()


class Editor:
    """`notices` holds the server's other notifications and requests, in order."""

    def __init__(self, capabilities=None):
        command, pipe = [sys.executable, "-m", "dryfit", "server"], subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe)
        self.inbox, self.notices, self.published, self.versions = queue.Queue(), [], {}, {}
        self.requests = 0
        threading.Thread(target=self._read, daemon=True).start()
        options = {"processId": None, "rootUri": uri_of("."), "capabilities": capabilities or {}}
        self.capabilities = self.request("initialize", options)["capabilities"]
        self.notify("initialized", {})

    def _read(self):
        length = 0
        for line in self.process.stdout:
            if line.startswith(b"Content-Length:"):
                length = int(line.split(b":")[1])
            elif line == b"\r\n":
                self.inbox.put(json.loads(self.process.stdout.read(length)))

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self):
        message = self.inbox.get(timeout=120)
        if message.get("method") == "textDocument/publishDiagnostics":
            self.published[message["params"]["uri"]] = message["params"]
        elif "method" in message:
            self.notices.append(message)
            if "id" in message:
                self._send(id=message["id"], result=None)
        return message

    def notify(self, method, params=None):
        self._send(method=method, params=params)

    def request(self, method, params=None):
        self.requests += 1
        self._send(id=self.requests, method=method, params=params)
        while "method" in (message := self.receive()):
            pass
        assert "error" not in message, message
        return message["result"]

    def ask(self, method, name, **params):
        return self.request(
            f"textDocument/{method}", {"textDocument": {"uri": uri_of(name)}, **params}
        )

    def open(self, name, text):
        version = self.versions[name] = self.versions.get(name, 0) + 1
        item = {"uri": uri_of(name), "languageId": "python", "version": version, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})

    def change(self, name, text, start=None, end=None):
        """Replace a span, or with no `start` the whole text."""
        self.versions[name] += 1
        span = {"range": {"start": at(*start), "end": at(*end or start)}} if start else {}
        document = {"uri": uri_of(name), "version": self.versions[name]}
        params = {"textDocument": document, "contentChanges": [{"text": text, **span}]}
        self.notify("textDocument/didChange", params)

    def close(self, name):
        self.notify("textDocument/didClose", {"textDocument": {"uri": uri_of(name)}})

    def diagnostics(self, name):
        """Those of an open file's present text, and of the files that it imports."""
        self.ask("hover", name, position=at(0, 0))
        assert self.published[uri_of(name)]["version"] == self.versions[name]
        return self.published[uri_of(name)]["diagnostics"]

    def quit(self):
        self.request("shutdown")
        self.notify("exit")
        return self.process.wait(60)
