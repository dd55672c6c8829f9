// The calls that a framework keeps issuing while an earlier kernel is stuck.
#pragma once

#include <cuda_runtime.h>

struct BacklogOptions {
    int calls = 0;
    int streams = 1;
    bool large_arguments = false;
};

// Call before the hang: loading a kernel or a graph later would wait for the stuck one.
void backlog_prepare(const BacklogOptions &options, cudaStream_t first);

// Issues launches, copies, memsets, events and graphs, all ordered after the work on `first`.
void backlog_issue();

// Waits for those calls, and says whether each kernel among them ran exactly once.
bool backlog_verify();
