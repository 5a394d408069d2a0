"""Headless Firefox, driven through Marionette, which it has built in."""

import json
import socket
import subprocess
import time

_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"  # the key of an element's id, in WebDriver
KEYS = {"Backspace": "\ue003", "Enter": "\ue007", "ArrowLeft": "\ue012"}


class Firefox:
    """One tab, in a profile of its own."""

    def __init__(self, folder):
        (folder / "user.js").write_text('user_pref("marionette.port", 0);\n')  # any that is free
        self._process = subprocess.Popen(
            ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", folder],
            stdout=subprocess.DEVNULL,
        )
        self._port = folder / "MarionetteActivePort"

    def connect(self):
        while not (self._port.exists() and self._port.read_text()):
            assert self._process.poll() is None, "Firefox quit"
            time.sleep(0.1)
        with socket.create_connection(("127.0.0.1", int(self._port.read_text()))) as connection:
            self._stream = connection.makefile("rwb")
        self._receive()  # its greeting
        self.call("NewSession")

    def close(self):
        self._process.terminate()
        self._process.wait()

    def call(self, command, **params):
        text = json.dumps([0, 0, f"WebDriver:{command}", params]).encode()
        self._stream.write(b"%d:%s" % (len(text), text))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def __call__(self, script):
        """The value of some JavaScript, among the page's own variables."""
        return self.call("ExecuteScript", script="return window.eval(arguments[0])", args=[script])

    def wait_for(self, condition):
        while not self(f"Boolean({condition})"):
            time.sleep(0.05)

    def click(self, selector):
        self.call("ElementClick", id=self._find(selector))

    def type(self, selector, text):
        self.call("ElementSendKeys", id=self._find(selector), text=text)

    def _find(self, selector):
        return self.call("FindElement", using="css selector", value=selector)[_ELEMENT]

    def _receive(self):
        digits = b""
        while (byte := self._stream.read(1)) != b":":
            assert byte, "Firefox quit"
            digits += byte
        return json.loads(self._stream.read(int(digits)))
