/* Markers say nothing of a stream's last calls, so the driver is asked whether those have run. It
 * can block such a question, so a thread of its own asks, which starts on first use. Any thread. */
#pragma once

#include "agent/queue/streams.h"

/* Reads every stream's markers, asks for a round of questions, and waits for it until `deadline`.
 */
void poller_refresh(int64_t deadline);

/* Whether a question about `stream`, or with NULL any, is under way, and has not been stuck for
 * half a second. */
bool poller_is_asking(const struct stream *stream);

/* After a change that keeps the poller from asking: waits until that is false. */
void poller_await_question(const struct stream *stream);

/* On a thread that is in a call about the stream: asks the driver, and returns its answer. */
int poller_ask_directly(struct stream *stream);

/* Before the stream is destroyed: records an untimed event, which can still be asked about. A
 * marker would hold up the streams that share its queue, and so work that the last kernel may wait
 * for. */
void poller_follow_to_end(struct stream *stream);

/* At an attach. What is queued from now on will wait for the work that is in flight, and the first
 * time that this is seen to happen, it is logged. */
void poller_watch_barrier(void);

/* After the program has queued work. */
void poller_check_barrier(void);
