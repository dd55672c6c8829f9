"""deadlock.py lock|callback: a job that deadlocks on the host, and must be killed."""

import ctypes
import sys
import threading

cuda = ctypes.PyDLL("libcuda.so.1")  # its calls keep the GIL
log_lock = threading.Lock()


def write_log():
    with log_lock:  # takes it again
        pass


def lock():
    with log_lock:
        write_log()  # holds it


def callback():
    stream = ctypes.c_void_p()
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
    sys.setswitchinterval(600)
    assert cuda.cuStreamCreate(ctypes.byref(stream), 1) == 0
    assert cuda.cuLaunchHostFunc(stream, function, None) == 0
    cuda.cuStreamSynchronize(stream)  # waits for it


context = ctypes.c_void_p()
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0
print("ready", flush=True)
globals()[sys.argv[1]]()
