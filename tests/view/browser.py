"""Headless Chromium, driven through its DevTools pipe as a user would drive it."""

import base64
import json
import os
import shutil
import subprocess

PROGRAM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --remote-debugging-pipe""".split()
DESKTOP, PHONE, PROJECTOR = (1200, 900), (360, 640), (1920, 1080)
STILL = {"reduced_motion": "reduce"}
_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, " ": 32}
_CODES |= {"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    """One tab. `complaints` gathers its console's errors, and `requests` what it fetched."""

    def __init__(self, folder):
        self._folder, self._calls, self._buffer, self._session = folder, 0, b"", None
        self.complaints, self.requests, self._loaded = [], [], False
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        command = [PROGRAM, *FLAGS, *as_root, f"--user-data-dir={folder / 'profile'}"]
        self._process = subprocess.Popen(  # it listens on descriptor 3, and answers on 4
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1 </dev/null', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **tab, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self._process.communicate()  # it quits when its pipe closes

    def call(self, method, **params):
        self._calls += 1
        session = {"sessionId": self._session} if self._session else {}
        message = {"id": self._calls, "method": method, "params": params, **session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._calls:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, html, size=DESKTOP, fragment="", **preferences):
        """Preferences are as in CSS: color_scheme="dark"."""
        path = self._folder / f"page{self._calls}.html"
        path.write_text(html, "utf-8")
        screen = {"width": size[0], "height": size[1], "deviceScaleFactor": 1}
        self.call("Emulation.setDeviceMetricsOverride", **screen, mobile=size == PHONE)
        self.call("Emulation.setTouchEmulationEnabled", enabled=size == PHONE)
        features = [
            {"name": f"prefers-{name.replace('_', '-')}", "value": value}
            for name, value in preferences.items()
        ]
        self.call("Emulation.setEmulatedMedia", features=features)
        self._loaded = False
        self.call("Page.navigate", url=path.as_uri() + fragment)
        while not self._loaded:
            self._receive()
        self.requests.remove(path.as_uri())

    def __call__(self, script):
        """The value of some JavaScript, or of the promise that it gives."""
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def wait_for(self, condition):
        look = f"const look = () => ({condition}) ? done() : setTimeout(look, 20); look();"
        self(f"new Promise((done) => {{ {look} }})")

    def box(self, selector):
        return self(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")

    def click(self, selector, along=0.5, drag=None, shift=False):
        box = self.box(selector)
        x, y = box["x"] + along * box["width"], box["y"] + box["height"] / 2
        end = (x + drag[0], y + drag[1]) if drag else (x, y)
        moves = [
            ("mousePressed", x, y),
            *[("mouseMoved", *end)] * bool(drag),
            ("mouseReleased", *end),
        ]
        for kind, x, y in moves:
            self.mouse(kind, x, y, button="left", clickCount=1, modifiers=8 * shift)

    def mouse(self, kind, x, y, **details):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **details)

    def enter(self, selector, text):
        """Types over what a box holds."""
        self.click(selector)
        self("document.activeElement.select()")
        for key in [*text, "Enter"]:
            self.press(key)

    def captions(self):
        """The text that a redraw puts on the graphs, as (text, left, right, y)."""
        return self("""(() => {
          const found = [];
          graphContext.fillText = function (text, x, y) {
            const size = this.measureText(text);
            found.push([text, x - size.actualBoundingBoxLeft, x + size.actualBoundingBoxRight, y]);
          };
          redraw();
          delete graphContext.fillText;
          return found;
        })()""")

    def press(self, key, shift=False):
        text = key if len(key) == 1 else "\r" * (key == "Enter")
        code = {"windowsVirtualKeyCode": _CODES.get(key, 0), "text": text}
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, modifiers=8 * shift, **code)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def _receive(self):
        while b"\0" not in self._buffer:
            more = self._process.stdout.read(1 << 20)
            assert more, "Chromium quit"
            self._buffer += more
        text, _, self._buffer = self._buffer.partition(b"\0")
        message = json.loads(text)
        method, params = message.get("method"), message.get("params")
        if method == "Page.loadEventFired":
            self._loaded = True
        elif method == "Network.requestWillBeSent" and params["request"]["url"][:5] != "blob:":
            self.requests.append(params["request"]["url"])
        elif method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled") or (
            method == "Log.entryAdded" and params["entry"]["level"] == "error"
        ):
            self.complaints.append(params)
        return message
