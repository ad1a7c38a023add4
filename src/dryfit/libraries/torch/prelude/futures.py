"""Futures. Work that is asked for runs at once, which is one of the orders that a real run may take."""

from dryfit.intrinsics import export, is_unknown, unknown


@export("torch.futures.Future")
class Future:
    """Until its result is set, waiting gives an unknown value: another process is to set it."""

    _joins_by_field = True

    def __init__(self, *, devices=None):
        self._done, self._result, self._callbacks = False, unknown(), ()

    def wait(self):
        return self._result

    value = wait

    def done(self):
        return unknown("bool", data=True)

    def set_result(self, result):
        self._done, self._result = True, result
        for callback in self._callbacks:
            callback(self)
        self._callbacks = ()

    def add_done_callback(self, callback):
        if self._done:
            callback(self)
        else:
            self._callbacks = (*self._callbacks, callback)

    def then(self, callback):
        later = Future()
        self.add_done_callback(lambda done: later.set_result(callback(done)))
        return later


def finished(result):
    future = Future()
    future._done, future._result = True, result
    return future


@export("torch.futures.wait_all")
def wait_all(futures):
    return unknown() if is_unknown(futures) else [future.wait() for future in futures]


@export("torch.futures.collect_all")
def collect_all(futures):
    return finished(futures)


@export("torch.jit.fork")
def fork(func, *args, **kwargs):
    return finished(func(*args, **kwargs))


@export("torch.jit.wait")
def wait(future):
    return future.wait()
