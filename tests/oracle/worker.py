"""Runs jobs on a real framework. It must work on Python 3.6, and imports nothing of dryfit.

Usage: worker.py PRELOAD. Each line of input is a list of jobs and a file for their answers, and is served
by a fork. Each answer is appended as one line, so that a crash loses one job. An empty line says "ready".
"""

import ast
import gc
import json
import os
import runpy
import signal
import sys
import tempfile
import traceback
import warnings

SECONDS = 180
TRACED = "TRACE_SAMPLES" in os.environ


def describe(value):
    """The shapes and plain values in a result."""
    tf = sys.modules.get("tensorflow")
    if type(value).__name__ in ("TensorShape", "TensorShapeV1"):
        return None if value.dims is None else value.as_list()
    if type(value).__name__ == "Dimension":
        return value.value
    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) is float:
        return {"shape": [], "dtype": "float"}
    if isinstance(value, (list, tuple, range)):
        return [describe(item) for item in value]
    if isinstance(value, dict):
        return {"dict": {str(key): describe(item) for key, item in value.items()}}
    if (hasattr(value, "shape") and hasattr(value, "dtype")) or hasattr(value, "iloc"):
        return describe_tensor(evaluated(tf, value) if tf else value)
    if tf and hasattr(value, "get_shape"):
        return describe_tensor(evaluated(tf, value))
    return {"object": type(value).__name__}


def describe_tensor(tensor):
    shape = tensor.get_shape() if not hasattr(tensor, "shape") else tensor.shape
    shape = (
        describe(shape) if hasattr(shape, "dims") else [s if s is None else int(s) for s in shape]
    )
    dtype = str(getattr(tensor, "dtype", ""))
    family = next((name for name in ("bool", "int", "float") if name in dtype), "other")
    found = {"shape": shape, "dtype": family}
    if family == "int" and shape is not None and None not in shape and len(shape) <= 1:
        plain = tensor.numpy() if hasattr(tensor, "_numpy") else tensor
        if hasattr(plain, "tolist") and (not shape or shape[0] <= 16) and not TRACED:
            found["values"] = plain.tolist() if shape else [plain.tolist()]
    return found


def evaluated(tf, tensor):
    """A graph's tensor is run, since some faults show only then; unless it needs a feed."""
    v1 = getattr(getattr(tf, "compat", None), "v1", tf)
    if hasattr(tensor, "_numpy") or getattr(v1, "executing_eagerly", bool)():
        return tensor
    if not isinstance(tensor, (v1.Tensor, v1.Variable)):
        return tensor
    pending, seen = [tensor.op], set()
    while pending:
        op = pending.pop()
        if op.type in ("Placeholder", "IteratorGetNext") or "Queue" in op.type:
            return tensor
        if op not in seen:
            seen.add(op)
            pending.extend(source.op for source in op.inputs)
    with tensor.graph.as_default(), v1.Session() as session:
        session.run([v1.global_variables_initializer(), v1.local_variables_initializer()])
        result = session.run(tensor)
    return result if hasattr(result, "shape") else sys.modules["numpy"].asarray(result)


def failure(error):
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    message = " ".join(word for word in " ".join(lines).split() if "/" not in word)
    return {"fails": type(error).__name__, "message": message[:160]}


def run_sample(job):
    """Statements, of which the last is an expression."""
    tf, keras = sys.modules.get("tensorflow"), sys.modules.get("keras")
    if tf and not getattr(tf, "executing_eagerly", bool)():
        for holder in (keras, getattr(tf, "keras", None)):
            if holder:
                holder.backend.clear_session()
        getattr(getattr(tf, "compat", None), "v1", tf).reset_default_graph()
    tree = ast.parse(job["code"])
    last = ast.Expression(tree.body.pop().value)
    names = {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            exec(compile(tree, "sample", "exec"), names)
            return {"gives": describe(eval(compile(last, "sample", "eval"), names))}
        except Exception as error:
            return failure(error)
        finally:
            os.chdir(os.sep)


def trace_sample(job):
    """JAX checks shapes while it traces, which takes a fraction of the time that compiling does."""
    answers = []
    sys.modules["jax"].make_jaxpr(lambda: answers.append(run_sample(job)))()
    return answers[0]


def run_program(job):
    """A folder with a main.py, in a process of its own."""
    reader, writer = os.pipe()
    if os.fork() == 0:
        # The limit is on processor time, so that a busy machine gives the same answers.
        signal.setitimer(signal.ITIMER_PROF, job.get("seconds", SECONDS))
        signal.alarm(2 * SECONDS)
        os.chdir(job["folder"])
        sys.argv, sys.path[0] = ["main.py"], job["folder"]
        answer = {"gives": None}
        try:
            runpy.run_path("main.py", run_name="__main__")
        except SystemExit:
            pass
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)
            answer = dict(failure(error), lines=[f[1] for f in frames if f[0] == "main.py"])
            if job.get("modules"):
                paths = [(os.path.relpath(f[0], job["folder"]), f[1]) for f in frames]
                answer["places"] = [place for place in paths if place[0] in job["modules"]]
        os.write(writer, json.dumps(answer).encode())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        text = pipe.read()
    os.wait()
    return json.loads(text) if text else {"fails": "killed", "message": ""}


def answer_all(jobs, path):
    with open(path, "a") as answers:
        for job in jobs:
            signal.alarm(0 if "folder" in job else SECONDS)
            run = run_program if "folder" in job else trace_sample if TRACED else run_sample
            answers.write(json.dumps(run(job)) + "\n")
            answers.flush()


def main():
    warnings.simplefilter("ignore")
    requests, ready = os.fdopen(os.dup(0)), os.dup(1)
    # The jobs must not read the requests, nor print among the replies.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # A full collection walks the whole framework, and makes a fork copy it.
    gc.set_threshold(500000)
    exec(sys.argv.pop(), {})
    os.write(ready, b"\n")
    for request in requests:
        if os.fork() == 0:
            try:
                answer_all(*json.loads(request))
            finally:
                os._exit(0)
        os.wait()
        os.write(ready, b"\n")
    os._exit(0)


if __name__ == "__main__":
    main()
