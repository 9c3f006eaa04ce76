"""Starts a slow joke service on loopback, and runs the pipeline against it. Arguments go to pipescript."""

import json
import os
import secrets
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TOKEN = secrets.token_hex()
JOKES = [
    "The sensor never lies. It only rounds in its own favour.",
    "I asked the clock for the time. It asked me which zone.",
    "My rolling mean has no regrets: it forgets after five minutes.",
]


class Jokes(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.send_error(401)
            return
        number = int(self.path.removeprefix("/jokes/"))
        body = json.dumps({"value": {"id": number, "joke": f"{number}. {JOKES[(number - 1) % len(JOKES)]}"}}).encode()
        time.sleep(0.1)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the terminal for pipescript."""


class Server(ThreadingHTTPServer):
    request_queue_size = 512


def main() -> int:
    with Server(("127.0.0.1", 0), Jokes) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base_url = f"base_url=http://127.0.0.1:{server.server_port}"
        command = ["pipescript", "run", "pipelines", "fetch", "--var", base_url, *sys.argv[1:]]
        return subprocess.call(command, cwd=Path(__file__).parent, env={**os.environ, "JOKES_TOKEN": TOKEN})


if __name__ == "__main__":
    sys.exit(main())
