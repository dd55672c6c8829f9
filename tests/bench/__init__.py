"""The benchmarks, each beside its baseline. The GPU bundle starts them with `run bench`."""
