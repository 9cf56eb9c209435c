"""Time the app in Chromium, from each input event to the first frame that shows its result."""

import argparse
import statistics
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Browser, Page

from passlens import api
from passlens.scripts.driving import WINDOW, chromium, serving

_PATIENCE_MS = 600_000
_REPEATS = 5  # of each quick action, in each run
_PASSES = ("alias", "latency", "buffers")
_TARGETS_MS = {
    "open to overview": 2000,
    "open to first graph": 2000,
    "step": 16,
    "hover": 50,
    "click to inspector": 200,
    "search to results": 200,
    "new neighbourhood": 500,
    "fusion opened": 500,
    "next snapshot": 500,
    **{f"{name} to its view": 3000 for name in _PASSES},
}

# Starts its clock at the next such event, and stops it after the first frame in which the condition holds.
_STOPWATCH = """([event, condition]) => {
  const holds = new Function(`const $ = (s) => document.querySelector(s); return ${condition}`);
  window.timing = new Promise((resolve) => addEventListener(event, () => {
    const start = performance.now();
    const poll = () => (holds() ? setTimeout(() => resolve(performance.now() - start)) : requestAnimationFrame(poll));
    requestAnimationFrame(poll);
  }, { once: true, capture: true }));
}"""
_NEW_DRAWING = "$('.sheet svg') && $('.sheet svg') !== window.drawing"


class _Visit:
    def __init__(self, browser: Browser, url: str, times: dict[str, list[float]]) -> None:
        self.page: Page = browser.new_page(viewport=WINDOW, permissions=["clipboard-read", "clipboard-write"])
        self.page.set_default_timeout(_PATIENCE_MS)
        self.url, self.times = url, times

    def start(self, event: str, condition: str) -> None:
        self.page.evaluate("() => { window.drawing = document.querySelector('.sheet svg'); }")
        self.page.evaluate(_STOPWATCH, [event, condition])

    def stop(self, what: str) -> None:
        self.times[what].append(self.page.evaluate("window.timing"))
        self.page.wait_for_timeout(300)  # a person's pause

    def open(self, path: Path) -> None:
        self.page.goto(self.url)
        self.page.locator('.passlens[data-status="done"]').wait_for()
        self.page.get_by_test_id("stPopoverButton").first.click()
        self.page.get_by_role("tab", name="Path").click()
        self.page.get_by_placeholder("A path on the server").first.press_sequentially(str(path.resolve()))
        self.start("click", "$('.overview h2')?.textContent")
        self.page.evaluate("() => { window.firstTiming = window.timing; }")
        self.start("click", _NEW_DRAWING)
        self.page.get_by_role("button", name="Open the path").click()
        self.times["open to overview"].append(self.page.evaluate("window.firstTiming"))
        self.stop("open to first graph")
        self.page.locator(".overview:not([aria-busy])").wait_for()
        self.page.get_by_role("tab", name="Graph").click()

    def explore(self, fusion: str) -> None:
        """The search is timed from a paste, since a name that is typed has had a search for each of its letters."""
        self.page.evaluate("text => navigator.clipboard.writeText(text)", fusion)
        self.page.keyboard.press("/")
        self.page.keyboard.press("Backspace")
        self.start("input", f"!$('.results').hidden && $('.result')?.textContent.includes({fusion!r})")
        self.page.keyboard.press("ControlOrMeta+v")
        self.stop("search to results")
        self.start("keydown", "$('.node.selected') && " + _NEW_DRAWING)
        self.page.keyboard.press("Enter")
        self.stop("new neighbourhood")
        self._point_and_click(fusion)
        self.page.locator(f'.node[data-op="{fusion}"] .toggle').first.hover()
        self.start("click", _NEW_DRAWING)
        self.page.mouse.down()
        self.page.mouse.up()
        self.stop("fusion opened")

    def _point_and_click(self, name: str) -> None:
        self.page.mouse.move(0, 0)
        self.page.keyboard.press("Escape")
        self.page.wait_for_timeout(300)
        box = self.page.locator(f'.node[data-op="{name}"]').first.bounding_box()
        assert box
        self.start("pointerover", "$('.node.near')")
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        self.stop("hover")
        self.start("click", f"$('.inspector').dataset.op === {name!r}")
        self.page.mouse.down()
        self.page.mouse.up()
        self.stop("click to inspector")

    def run_pass(self, name: str) -> None:
        self.page.keyboard.press("Escape")
        self.page.locator(".st-key-menu-Pass button:visible").click()
        choice = self.page.locator(f".st-key-pass-{name} button")
        choice.hover()
        shown = "$('.passlens').dataset.status === 'done' && $('.view .picture svg, .view .main-svg')"
        self.start("click", f"passLensHost.session.head?.pass === {name!r} && {shown}")
        choice.click()
        self.stop(f"{name} to its view")
        self.page.get_by_role("button", name="First step").click()
        self.page.wait_for_timeout(1000)
        for step in range(2, 2 + _REPEATS):
            self.start("keydown", f"$('.counter').textContent.startsWith('{step} /')")
            self.page.keyboard.press("ArrowRight")
            self.stop("step")

    def step_through(self, dump: Path) -> None:
        self.page.goto(f"{self.url}?{urlencode({'open': f'path:{dump.resolve()}', 'pass': 'timeline'})}")
        self.page.locator('.passlens[data-status="done"] .sheet svg').first.wait_for()
        slider = self.page.get_by_label("Step", exact=True)
        box = slider.bounding_box()
        assert box
        for k in range(_REPEATS):
            slider.click(position={"x": 1 + box["width"] * k / _REPEATS, "y": box["height"] / 2})
            self.page.wait_for_timeout(1500)
            self.start("click", _NEW_DRAWING)
            self.page.get_by_role("button", name="Next step").click()
            self.stop("next snapshot")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("large", type=Path, help="a large HLO module with fusions, or its dump folder")
    parser.add_argument("--dump", type=Path, help="a dump folder with a snapshot per pass")
    parser.add_argument("--runs", type=int, default=3, help="each on a newly started server (default: 3)")
    arguments = parser.parse_args()
    fusions = [op.name for op in api.load(arguments.large).module.entry.ops if op.kind == "fusion"]
    times: dict[str, list[float]] = defaultdict(list)
    with chromium() as browser:
        for _ in range(arguments.runs):
            with serving() as server:
                visit = _Visit(browser, server.url, times)
                visit.open(arguments.large)
                for k in range(_REPEATS):
                    visit.explore(fusions[len(fusions) * (2 * k + 1) // (2 * _REPEATS)])
                for name in _PASSES:
                    visit.run_pass(name)
                if arguments.dump:
                    visit.step_through(arguments.dump)
                visit.page.close()
        print(f"Chromium {browser.version}, headless, software rendering. Times in ms.")
    print(f"{'':22}{'median':>8}{'worst':>8}{'target':>8}{'samples':>9}")
    for what, target in _TARGETS_MS.items():
        if found := times.get(what):
            median = statistics.median(found)
            print(f"{what:22}{median:8.0f}{max(found):8.0f}{target:8}{len(found):9}{'  MISSED' * (median > target)}")


if __name__ == "__main__":
    main()
