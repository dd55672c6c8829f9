/* idle and host-deadlock: where the host's threads are. */
#include <string.h>

#include "base/clock.h"
#include "ctl/analysis/process/host.h"
#include "ctl/render/findings/words.h"
#include "ctl/render/host_threads.h"

enum {
    CYCLE_ROW_LIMIT = 32
};

/* ", at write_log train.py:24", or nothing. */
static struct phrase phrase_at(const struct snapshot_thread *thread)
{
    const struct snapshot_frame *frame = host_user_frame(thread, NULL);
    return text_format("%s%s", frame ? ", at " : "", frame ? phrase_frame(frame).text : "");
}

static void set_site(json_object *out, const char *key, const struct snapshot_frame *frame)
{
    json_set(out, key, frame ? frame_json(frame) : NULL);
}

void add_chain_rows(json_object *out, const struct snapshot *snapshot,
                    const struct snapshot_thread *thread)
{
    struct host_chain chain = host_chain_from(snapshot, thread);
    for (size_t i = 0; i < chain.count; i++)
        add_thread_row(out, &chain.waits[i]);
}

static bool is_alone_in_user_code(const struct host_wait *wait)
{
    vector_each (thread, &wait->snapshot->threads)
        if (thread != wait->thread && host_user_frame(thread, NULL))
            return false;
    return host_user_frame(wait->thread, NULL);
}

static void advise_on_wait(json_object *out, const struct host_wait *wait)
{
    const struct snapshot_thread *thread = wait->thread;
    if (thread->uninterruptible)
        advise(out, "If another dump shows the same, check the disk or file server behind it.");
    else if (wait->purpose == HOST_WAIT_BATCH)
        add_note(out, "No worker was seen to be making a batch.");
    else if (thread->activity == SNAPSHOT_ACTIVITY_PYTHON_LOCK && !host_awaits_signal(thread) &&
             !thread->shared && is_alone_in_user_code(wait))
        advise(out, "No other thread is in your code: see whether this one has already taken the "
                    "lock, or another has left it locked.");
}

void word_idle(json_object *out, const struct finding *finding)
{
    const struct snapshot *snapshot = finding->gpu->snapshot;
    struct host_chain chain = host_chain_from(snapshot, host_leading_thread(snapshot));
    if (snapshot->look == SNAPSHOT_LOOK_IDLE && host_since_launch(snapshot) < SECOND)
        add_note(out,
                 "It launched work within the last second, so it may only be between two steps.");
    add_last_launches(out, snapshot);
    if (chain.count == 0) {
        summarize(out, "nothing is running or queued on the GPU: look at the host");
        return;
    }
    const struct host_wait *last = &chain.waits[chain.count - 1];
    struct phrase leading = phrase_thread(snapshot, chain.waits[0].thread);
    const struct snapshot_frame *site = host_user_frame(last->thread, NULL);
    bool is_guess = false;
    for (const struct host_wait *wait = chain.waits; wait < last; wait++)
        is_guess |= wait->purpose == HOST_WAIT_FUTURE;
    struct phrase behind =
        text_format("; %s %s for it%s", leading.text, is_guess ? "may be waiting" : "waits",
                    site ? "" : phrase_at(chain.waits[0].thread).text);
    summarize(out, "%s is %s%s%s", phrase_thread(snapshot, last->thread).text,
              phrase_wait(last).text, phrase_at(last->thread).text,
              chain.count > 1 ? behind.text : "");
    json_set_integer(out, "host_thread", last->thread->id);
    set_site(out, "site", site ? site : host_user_frame(chain.waits[0].thread, NULL));
    add_chain_rows(out, snapshot, chain.waits[0].thread);
    advise_on_wait(out, last);
}

static void word_cycle(json_object *out, const struct host_wait *first, size_t count)
{
    const struct snapshot *snapshot = first->snapshot;
    struct phrase name = phrase_thread(snapshot, first->thread);
    bool callback = false;
    bool gil = false;
    struct host_wait wait = *first;
    for (size_t i = 0; i < count; i++, wait = host_wait_of(snapshot, wait.other)) {
        callback |= wait.purpose == HOST_WAIT_CALLBACK;
        gil |= wait.thread->activity == SNAPSHOT_ACTIVITY_GIL;
    }
    if (count == 1)
        summarize(out, "%s is %s%s", name.text, phrase_wait(first).text,
                  phrase_at(first->thread).text);
    else
        summarize(out, "%s and %s wait for each other%s", name.text,
                  count == 2 ? phrase_thread(snapshot, first->other).text
                             : text_count(count - 1, "other thread").text,
                  callback ? ", through a host function on a stream" : "");
    if (callback)
        advise(out, "Do not wait for a stream while holding what its host function needs.");
    else if (gil)
        advise(out, "Release the GIL before waiting for a thread that needs it.");
    else if (count == 1)
        advise(out, "Find the caller that has locked it already, or that left it locked.");
    else
        advise(out, "Take locks in one order, and hold none while joining a thread.");
}

void word_host_deadlock(json_object *out, const struct finding *finding)
{
    static const char *const patterns[] = {[DEADLOCK_CYCLE] = "cycle",
                                           [DEADLOCK_INHERITED] = "inherited-mutex",
                                           [DEADLOCK_PYTHON_LOCK] = "python-lock"};
    const struct snapshot *snapshot = finding->gpu->snapshot;
    const struct deadlock *deadlock = &finding->deadlock;
    struct host_wait wait = host_wait_of(snapshot, deadlock->first);
    struct phrase name = phrase_thread(snapshot, deadlock->first);
    if (deadlock->pattern == DEADLOCK_CYCLE) {
        word_cycle(out, &wait, deadlock->threads);
    } else if (deadlock->pattern == DEADLOCK_INHERITED) {
        summarize(out, "%s is waiting for a mutex that was locked when its process was forked%s",
                  name.text, phrase_at(deadlock->first).text);
        advise(out, "Start workers with `spawn` or `forkserver`, or fork before starting threads.");
    } else {
        summarize(out, "%s is waiting for a lock%s, and no other Python thread can run", name.text,
                  phrase_at(deadlock->first).text);
        advise(out, "A Python lock has no owner to name. See whether a caller has already taken "
                    "it, or a thread has left it locked.");
    }
    json_set_text(out, "pattern", patterns[deadlock->pattern]);
    json_set_integer(out, "host_thread", deadlock->first->id);
    set_site(out, "site", host_user_frame(deadlock->first, NULL));
    json_object *ids = add_list(out, "threads");
    for (size_t i = 0; i < deadlock->threads; i++, wait = host_wait_of(snapshot, wait.other)) {
        json_push(ids, json_object_new_int64(wait.thread->id));
        if (i < CYCLE_ROW_LIMIT)
            add_thread_row(out, &wait);
    }
    struct host_chain behind = host_chain_from(snapshot, deadlock->leading);
    for (size_t i = 0; i < behind.count && behind.waits[i].thread != deadlock->first; i++)
        add_thread_row(out, &behind.waits[i]);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Streams are seen to move only now and then, so any such launch may be the one that runs. */
void set_launch_sites(json_object *out, const struct snapshot *snapshot,
                      const struct snapshot_launch *launch)
{
    if (!launch->site.function)
        return;
    set_site(out, "launch_site", &launch->site);
    SCOPED_JSON json_object *seen = json_object_new_object();
    json_set_boolean(seen, phrase_frame(&launch->site).text, true);
    vector_each (other, &snapshot->launches) {
        if (other->finished || !other->site.function || !same_text(other->kernel, launch->kernel) ||
            !dim3_equal(other->grid, launch->grid) || !dim3_equal(other->block, launch->block) ||
            json_get(seen, phrase_frame(&other->site).text))
            continue;
        json_set_boolean(seen, phrase_frame(&other->site).text, true);
        json_object *sites = json_get(out, "other_launch_sites");
        json_push(sites ? sites : add_list(out, "other_launch_sites"), frame_json(&other->site));
    }
}
