"""What the tests of the live page share: its pages, each made once, and ways to work them."""

from functools import cache
from pathlib import Path

import modelgen as mg

MODELS = Path(__file__).parents[3] / "models"
MESSAGE = "document.querySelector('#message p').innerText"


@cache
def built(name):
    return mg.build(MODELS / name)


@cache
def page_of(name):
    return built(name).explore().to_html()


def box(name):
    """The selector of a slider's box. `track` gives that of its range."""
    return f".slider:has({track(name)}) [type=text]"


def track(name):
    return f'[name="{name}"]'


def slide(browser, index, value):
    browser(
        f"Object.assign(document.querySelectorAll('[type=text]')[{index}], {{value: {value}}})"
        ".dispatchEvent(new Event('change'))"
    )
    browser.wait_for("!run.outdated")


def play_to(browser, time, speed=10):
    browser(f"speed.value = {speed}; setPlaying(true)")
    browser.wait_for(f"run.ended || run.last?.[0] > {time}")
    browser("setPlaying(false)")
    browser.wait_for("!run.busy && (run.ended || run.owed < 1)")


def impact_times(browser):
    return browser("run.events.map(([time]) => time)")
