"""twite.mjs under Node, and the example page in Chromium. `make test-ports` runs this file."""

import json
import os
import queue
import re
import shutil
import signal
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from support.engines import ROOT, on_litert
from support.layers import Network

WEB = ROOT / "build/wasm/web"
BROWSER = shutil.which("chromium-headless-shell") or shutil.which("chromium")


@pytest.fixture
def layer():
    n = Network("float32")
    n.fully_connected(n.start(1, 3), 2)
    return n.build()


@pytest.fixture
def evaluate(layer, tmp_path):
    """Gives the value of a JavaScript expression about `model`, or the message that it throws."""
    (tmp_path / "layer.tflite").write_bytes(layer)

    def evaluate(expression):
        program = f"""import {{ load }} from {json.dumps((WEB / "twite.mjs").as_uri())};
            const model = await load("layer.tflite");
            let result;
            try {{ result = {expression}; }} catch (error) {{ result = error.message; }}
            console.log(JSON.stringify(result));"""
        command = ["node", "--input-type=module", "--eval", program]
        return json.loads(subprocess.check_output(command, cwd=tmp_path))

    return evaluate


def test_a_resized_input_gives_the_results_of_litert(layer, evaluate):
    rows = np.float32([[1, 2, 3], [-4, 5, 0.5]])
    litert = on_litert(layer)
    litert.resize_tensor_input(0, rows.shape)
    litert.allocate_tensors()
    litert.set_tensor(0, rows)
    litert.invoke()
    wanted = litert.get_tensor(litert.get_output_details()[0]["index"])
    given = f"{{data: Float32Array.from({rows.ravel().tolist()}), shape: [2, 3]}}"
    ((shape, data),) = evaluate(f"model.run({given}).map((o) => [o.shape, [...o.data]])")
    np.testing.assert_allclose(np.reshape(data, shape), wanted, atol=1e-5)


@pytest.mark.parametrize(
    "expression, words",
    [
        ("model.run()", "takes 1 inputs, but got 0"),
        ("model.run([1, 2, 3])", "takes a Float32Array of 3 values"),
        ("model.run(new Float32Array(4))", "but got a Float32Array of 4"),
        ("model.run({data: new Float32Array(3), shape: [1.5, 2]})", "is not a shape"),
        ("await load(new Uint8Array(64))", "TFL3"),
    ],
)
def test_a_mistake_is_named(evaluate, expression, words):
    assert words in evaluate(expression)


# Virtual time does not wait for WebAssembly to compile, so the page says when it has an answer.
REPORTER = b"""<script>
const [ranking, problem] = document.querySelectorAll("#ranking, #problem");
new MutationObserver(() => {
  if (ranking.children.length || problem.textContent) {
    fetch("/", { method: "POST", body: ranking.innerHTML + problem.textContent });
  }
}).observe(document.body, { childList: true, subtree: true });
</script>"""


class ReportingHandler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write((WEB / "index.html").read_bytes() + REPORTER)

    def do_POST(self):
        report = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()
        self.server.reports.put(report.decode())


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_the_page_classifies_its_picture(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(ReportingHandler, directory=WEB))
    server.reports = queue.Queue()
    threading.Thread(target=server.serve_forever).start()
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    url = f"http://127.0.0.1:{server.server_port}/"
    command = [BROWSER, *flags, f"--user-data-dir={tmp_path}", url]
    browser = subprocess.Popen(command, start_new_session=True)
    try:
        page = server.reports.get(timeout=300)
    finally:
        os.killpg(browser.pid, signal.SIGKILL)  # with the processes that it has started
        browser.wait()
        server.shutdown()
        server.server_close()
    ranking = re.findall(r"<li>([^:<]+): (\d+)%</li>", page)
    assert len(ranking) == 3 and ranking[0][0] == "T-shirt/top" and int(ranking[0][1]) > 50, page
