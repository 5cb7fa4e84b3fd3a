"""The page of `twite compare --html`, as Chromium lays it out."""

import html
import json
import re
import shutil
import subprocess

import pytest

from support.command import command, save
from support.comparisons import chain

BROWSER = shutil.which("chromium-headless-shell") or shutil.which("chromium")
HOSTILE = (
    "</td></title></svg><img src=x onerror=alert(1)><script>alert(2)</script>&amp;'\"" + 99 * "w"
)
WIDTHS, COUNT, FAULT = (360, 1200), 500, 321

# Shows the page at each width, and writes down what it finds.
PROBE = """<body>%s<script>
onload = () => {
  const found = [...document.querySelectorAll("iframe")].map((frame) => {
    const page = frame.contentDocument, all = (css) => [...page.querySelectorAll(css)];
    const box = (element) => element.getBoundingClientRect().toJSON();
    const rowOf = (bar) => page.querySelector(bar.parentNode.getAttribute("href"));
    const labelOf = (bar) => rowOf(bar).cells[0].textContent;
    return {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      title: page.title,
      verdict: page.querySelector("#verdict").innerText,
      active: all("script, img, link, iframe, [src], [onerror], [href]:not([href^='#'])").length,
      names: all("#layers td.name").map((cell) => cell.textContent),
      plots: all("svg").map(box),
      bars: all("svg").map((plot) => plot.querySelectorAll(".bar").length),
      errors: all("#errors .bar").map((bar) => ({...box(bar), row: labelOf(bar)})),
      marked: all("#errors .bad").map(labelOf),
      tallest_time: Math.max(...all("#subject .bar").map((bar) => box(bar).height)),
    };
  });
  document.body.textContent = JSON.stringify(found);
};
</script>"""

pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium")


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    good = save(folder / "good.tflite", chain(COUNT))
    bad = save(folder / "<b>&lt;.tflite", chain(COUNT, fault=FAULT, name=lambda i: f"{HOSTILE}{i}"))
    command("compare", good, bad, "--html", folder / "page.html", status=1)
    frames = "".join(
        f"<iframe src=page.html width={width} height=800></iframe>" for width in WIDTHS
    )
    (folder / "probe.html").write_text(PROBE % frames)
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += [
        "--allow-file-access-from-files",
        f"--user-data-dir={folder / 'profile'}",
        "--dump-dom",
    ]
    done = subprocess.run(
        [BROWSER, *flags, (folder / "probe.html").as_uri()], capture_output=True, timeout=120
    )
    found = re.search(r"<body>(\[.*\])</body>", done.stdout.decode(), re.S)
    assert found, done.stderr
    return dict(zip(WIDTHS, json.loads(html.unescape(found[1]))))


@pytest.mark.parametrize("width", WIDTHS)
def test_names_stay_text_and_nothing_is_fetched(views, width):
    view = views[width]
    assert view["active"] == 0 and view["title"].endswith("/<b>&lt;.tflite on cpu")
    assert view["names"] == [f"{HOSTILE}{i}" for i in range(COUNT)]
    assert f"diverges is {FAULT} FULLY_CONNECTED '{HOSTILE}{FAULT}'" in view["verdict"]


@pytest.mark.parametrize("width", WIDTHS)
def test_the_plots_fit_and_show_the_fault(views, width):
    view = views[width]
    assert view["overflow"] == 0 and view["bars"] == [COUNT] * 3
    assert all(plot["width"] > width / 2 and plot["right"] <= width for plot in view["plots"])
    plot, tallest = view["plots"][0], max(view["errors"], key=lambda bar: bar["height"])
    assert view["marked"] == [tallest["row"]] == [f"! {FAULT}"]
    assert (tallest["x"] - plot["x"]) / plot["width"] == pytest.approx(FAULT / COUNT, abs=0.01)
    assert 0.3 < view["tallest_time"] / view["plots"][1]["height"] <= 1.01
