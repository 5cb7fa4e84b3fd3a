"""The Python package among threads, signals and forks."""

import multiprocessing
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import twite
from support.builder import Model, options
from support.engines import on_twite
from support.graphs import apply, function, run

FOR_EVER = 2**62

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def countdown():
    """Subtracts 1 from its input until that is 0."""
    m = Model()
    n = m.input("int64", [1])
    test = function(
        m, [n], lambda g, n: [apply(g, "GREATER", n, g.constant("int64", [0]), type="bool")]
    )
    body = function(m, [n], lambda g, n: [apply(g, "SUB", n, g.constant("int64", [1]))])
    loop = options("WhileOptions", condSubgraphIndex=test, bodySubgraphIndex=body)
    apply(m, "WHILE", n, option=loop)
    return m.build()


def cancel_until_done(interpreter, future):
    while not future.done():
        interpreter.cancel()
    assert isinstance(future.exception(), twite.CancelledError)


def in_a_fork(action):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(action()), daemon=True)
    child.start()
    sender.close()
    assert receiver.poll(60)
    return receiver.recv()


def wait_until_held(runner):
    while runner.lock.acquire(blocking=False):
        runner.lock.release()


def test_invoke_releases_the_gil_and_can_be_cancelled():
    interpreter = on_twite(countdown())
    with ThreadPoolExecutor() as pool:
        cancel_until_done(interpreter, pool.submit(run, interpreter, [FOR_EVER]))
    assert run(interpreter, [5])[0] == 0


def test_deadline():
    interpreter = on_twite(countdown())
    interpreter.set_deadline(0.01)
    with pytest.raises(TimeoutError, match="deadline"):
        run(interpreter, [FOR_EVER])
    interpreter.set_deadline(None)
    assert run(interpreter, [5])[0] == 0
    with pytest.raises(ValueError, match="deadline"):
        interpreter.set_deadline(-1)
    with pytest.raises(twite.DeadlineError):
        twite.load(countdown(), deadline=0.01)([FOR_EVER])


def test_ctrl_c_stops_a_long_run():
    interpreter = on_twite(countdown())
    interpreter.set_deadline(60)
    interpreter.set_tensor(0, [FOR_EVER])

    def press():
        while not any(thread.name == "twite" for thread in threading.enumerate()):
            time.sleep(0.001)
        wait_until_held(interpreter._runner)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=press, daemon=True).start()
        interpreter.invoke()
    signal.signal(signal.SIGINT, previous)
    assert interpreter._runner.error.as_exception(Exception).args[0].endswith("cancelled")
    assert run(interpreter, [5])[0] == 0


def test_ctrl_c_stops_an_endless_loop_after_short_runs():
    interpreter = on_twite(countdown())
    interpreter.set_deadline(60)
    for _ in range(3):
        run(interpreter, [1])
    interpreter.set_tensor(0, [FOR_EVER])

    def press():
        while not stopped.wait(0.01):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def handler(_, frame):
        if frame.f_code.co_name != "_watch_signals" or stopped.is_set():  # not within the run
            return
        stopped.set()
        with pytest.raises(RuntimeError, match="in the middle of"):
            interpreter.invoke()
        raise KeyboardInterrupt

    stopped, presser = threading.Event(), threading.Thread(target=press, daemon=True)
    previous = signal.signal(signal.SIGINT, handler)
    presser.start()
    with pytest.raises(KeyboardInterrupt):
        interpreter.invoke()
    presser.join()
    signal.signal(signal.SIGINT, previous)
    assert interpreter._runner.error.as_exception(Exception).args[0].endswith("cancelled")
    assert run(interpreter, [5])[0] == 0


def test_a_signal_handler_can_use_the_interpreter_that_it_interrupts():
    interpreter, seen = on_twite(countdown()), []
    run(interpreter, [1])
    interpreter.set_deadline(60)
    interpreter.set_tensor(0, [FOR_EVER])

    def interrupt(returned):
        wait_until_held(interpreter._runner)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        while not returned.wait(0.001):
            interpreter.cancel()

    previous = signal.signal(signal.SIGUSR1, lambda *_: seen.extend(interpreter.get_tensor(0)))
    returned = threading.Event()
    threading.Thread(target=interrupt, args=[returned], daemon=True).start()
    with pytest.raises(twite.CancelledError):
        interpreter.invoke()
    returned.set()
    signal.signal(signal.SIGUSR1, previous)
    assert seen == [FOR_EVER]


def negation():
    m = Model()
    apply(m, "NEG", m.input("float32", [1], signature=[-1]))
    return m.build()


def test_threads_that_share_an_interpreter_cannot_corrupt_it():
    interpreter = on_twite(negation())

    def churn(size):
        for _ in range(100):
            interpreter.resize_tensor_input(0, [size])
            for _ in range(3):
                interpreter.invoke()

    with ThreadPoolExecutor() as pool:
        list(pool.map(churn, [1, 50_000, 300_000]))
    assert run(interpreter, [2, 3])[0].tolist() == [-2, -3]


def test_threads_that_share_a_model_get_their_own_results():
    model, inputs = twite.load(negation()), [np.full(2000 * n, n, np.float32) for n in range(100)]
    with ThreadPoolExecutor(4) as pool:
        for value, result in zip(inputs, pool.map(model, inputs)):
            np.testing.assert_array_equal(result, -value)


def test_a_model_with_workers_survives_a_fork():
    model, values = twite.load(negation(), threads=2), np.arange(10**6, dtype=np.float32)
    model(values)
    np.testing.assert_array_equal(in_a_fork(lambda: model(values + 1)), -values - 1)
    np.testing.assert_array_equal(model(values), -values)


def test_a_fork_during_another_threads_call():
    model, interpreter = twite.load(countdown()), on_twite(countdown())

    def use_both():
        with pytest.raises(RuntimeError, match="forked"):
            interpreter.invoke()
        return model([3])

    with ThreadPoolExecutor() as pool:
        run(interpreter, [1])
        interpreter.set_tensor(0, [FOR_EVER])
        (runner,) = model._runners
        calls = {runner: pool.submit(model, [FOR_EVER])}
        calls[interpreter._runner] = pool.submit(interpreter.invoke)
        try:
            for each in calls:
                wait_until_held(each)
            assert in_a_fork(use_both) == 0
        finally:
            for each, future in calls.items():
                cancel_until_done(each, future)
