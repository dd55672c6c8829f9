"""Takes train.py's steps without end. For each line of input, prints the longest step since the
line before, in nanoseconds."""

import itertools
import os
import select
import time

import example
import train

training = train.Training(default_stream=True)
training.step_and_read()
print("ready")
for line in itertools.count():
    longest, ended = 0, time.perf_counter_ns()
    while not longest or not select.select([0], [], [], 0)[0]:
        training.step_and_read()
        started, ended = ended, time.perf_counter_ns()
        longest = max(longest, ended - started)
    if not os.read(0, 1):
        break
    example.expect(f"longest {line}", longest)
