"""job.py [private]: a stuck job, with $WORKERS as loaders. It ends with its standard input."""

import ctypes
import multiprocessing
import os
import sys
import threading
import time

PR_SET_DUMPABLE = 4


def load_batch(pipe):
    pipe.recv()  # the worker's line


def take_twice(lock):
    with lock:
        lock.acquire()  # the lock's line


def doze():
    time.sleep(600)  # the sleep's line


def main():
    libc = ctypes.PyDLL(None)  # its calls keep the GIL
    if "private" in sys.argv:
        if os.getuid() == 0:  # root may read anything; this leaves it no capability
            header = (ctypes.c_uint32 * 2)(0x20080522, 0)
            assert libc.capset(header, (ctypes.c_uint32 * 6)()) == 0
        libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    theirs, _ours = multiprocessing.Pipe()
    for method in os.environ["WORKERS"].split():
        context = multiprocessing.get_context(method)
        context.Process(target=load_batch, args=(theirs,), daemon=True).start()
    threading.Thread(target=take_twice, args=(threading.Lock(),), daemon=True).start()
    threading.Thread(target=doze, daemon=True).start()
    print("ready", flush=True)
    os.read(0, 1)  # the others get the GIL until the test has seen them wait
    libc.read(0, ctypes.create_string_buffer(1), 1)  # the main line


if __name__ == "__main__":
    main()
