/* Host threads in words. Any thread. */
#pragma once

#include "ctl/analysis/host_threads.h"
#include "ctl/render/text.h"

/* "the main thread", "thread 722 (logger)", "DataLoader worker 730", "process 731 (ffmpeg)" */
struct phrase phrase_thread(const struct snapshot *snapshot, const struct snapshot_thread *thread);

/* What follows "is" or "are": "waiting for a lock", "reading /data/7.bin", "in cuCtxSynchronize".
 * The wait must have a thread. */
struct phrase phrase_wait(const struct host_wait *wait);

/* "step train.py:36"; for native code without lines, "step (train)". */
struct phrase phrase_frame(const struct snapshot_frame *frame);

/* The same for a frame in JSON. */
struct phrase phrase_json_frame(json_object *frame);

/* The caller owns the result. */
json_object *frame_json(const struct snapshot_frame *frame);

/* "launched from step train.py:36", for a finding that has a `launch_site`. */
struct phrase phrase_launch_sites(json_object *finding);

/* The user's frames that fit a line: "write_log train.py:24 ← step train.py:36". May be empty. */
struct phrase phrase_user_frames(const struct snapshot_thread *thread);

/* Those, and the library's function that they have called: "..., in barrier distributed.py:4711".
 * May be empty. */
struct phrase phrase_where(const struct snapshot_thread *thread);

/* Adds to a finding the row "the main thread is waiting for a lock", with `thread` and `where`. */
json_object *add_thread_row(json_object *finding, const struct host_wait *wait);
