"""Drives Firefox through Marionette, since Playwright works only with a Firefox of its own."""

import json
import os
import shutil
import socket
import subprocess
import time

PREFERENCES = {
    "marionette.port": 0,  # Any free one, which it writes to a file in the profile.
    "ui.prefersReducedMotion": 1,
    "network.manage-offline-status": False,
}
PATIENCE_S = 60
KEYS = {"Enter": "\ue007", "Escape": "\ue00c", "ArrowUp": "\ue013", "ArrowDown": "\ue015"}


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)
    return result


class Unloaded(Exception):
    pass


class Firefox:
    def __init__(self, profile):
        program = os.environ.get("HOTLAP_FIREFOX") or shutil.which("firefox-esr")
        program = program or shutil.which("firefox")
        assert program, "install Firefox, or name it in HOTLAP_FIREFOX"
        lines = (f'user_pref("{key}", {json.dumps(on)});\n' for key, on in PREFERENCES.items())
        (profile / "user.js").write_text("".join(lines))
        self.process = subprocess.Popen(
            [program, "--headless", "--marionette", "--offline", "--profile", profile],
            env={**os.environ, "HOME": str(profile)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.profile = profile
        self.sent = 0

    def connect(self):
        file = self.profile / "MarionetteActivePort"
        port = wait_for(lambda: file.exists() and file.read_text().strip(), "Firefox to start")
        with socket.create_connection(("127.0.0.1", int(port)), PATIENCE_S) as connection:
            self.stream = connection.makefile("rwb")
        self.receive()
        self.send("NewSession")
        self.send("SetWindowRect", width=1100, height=800)

    def close(self):
        self.process.terminate()
        self.process.wait()

    def receive(self):
        """A message is its length, a colon, and JSON."""
        digits = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(digits)))

    def send(self, command, **parameters):
        self.sent += 1
        message = json.dumps([0, self.sent, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error and error["message"] == "Document was unloaded":
            raise Unloaded
        assert not error, error
        return result

    def visit(self, url):
        """Navigate can answer while the page before is still there, so this waits for the new."""

        def has_loaded():
            try:
                return self.evaluate("[location.href, document.readyState]") == [url, "complete"]
            except Unloaded:
                return False

        self.send("Navigate", url=url)
        wait_for(has_loaded, url)

    def evaluate(self, expression):
        return self.send("ExecuteScript", script=f"return {expression};", args=[])["value"]

    def wait_for(self, expression):
        return wait_for(lambda: self.evaluate(expression), expression)

    def text(self, selector):
        return self.wait_for(f"document.querySelector({json.dumps(selector)})?.textContent")

    def act(self, kind, actions):
        self.send("PerformActions", actions=[{"type": kind, "id": kind, "actions": actions}])

    def press(self, *keys):
        values = [KEYS.get(key, key) for key in keys]
        self.act(
            "key", [{"type": f"key{way}", "value": v} for v in values for way in ("Down", "Up")]
        )

    def drag(self, start, end):
        moves = [{"type": "pointerMove", "x": int(x), "y": int(y)} for x, y in (start, end)]
        down, up = ({"type": f"pointer{way}", "button": 0} for way in ("Down", "Up"))
        self.act("pointer", [moves[0], down, moves[1], up])
