/* Clients do random things to a job that does random things. The job must not notice. */
#include <poll.h>

#include "tests/agent/fixture.h"
#include "tests/support/chance.h"

enum {
    CLIENTS = 3,
    COMMANDS = 60,
};

static const struct {
    const char *command;
    uint64_t kernels;
} works[] = {
    {"launch quick grid=3 block=64", 1},
    {"launch caller block=64 stream=1", 1},
    {"launch meet block=96 ms=2", 1},
    {"repeat 1200 copy stream=2", 0},
    {"repeat 3 launch spin ms=1 + host + record", 3},
    {"repeat 1 capture stream=1 + launch quick stream=1 + instantiate stream=1 + graph + sync", 1},
    {"sync", 0},
    {"data read", 0},
    {"repeat 1 unload + load", 0},
    {"repeat 1 close reset + start", 0},
    {"repeat 1 close reset + start device=1 library", 0},
    {"fork", 0}, /* last, since a sanitizer's own state does not survive it */
};

static const char *const requests[][2] = {
    {"dump", "'interval': 0.001"},
    {"pause", "'lease': false"},
    {"pause", "'lease': true"},
    {"continue", "'lease': false"},
    {"continue", "'lease': true"},
    {"attach", "'lease': false"},
    {"detach", "'lease': false"},
    {"hold", "'modules': true"},
    {"break", "'location': '*', 'temporary': true"},
    {"break", "'location': 'helper', 'lease': true"},
    {"break", "'location': 'meet+0x30', 'after': 2"},
    {"break", "'location': 'quick', 'dump': true"},
    {"disable", "'all': true"},
    {"delete", "'all': true"},
    {"step", "'by': 'instruction', 'count': 3"},
    {"step", "'by': 'finish'"},
    {"until", "'location': 'meet+0x40'"},
    {"backtrace", "'lease': false"},
    {"registers", "'lease': false"},
    {"modules", "'lease': false"},
    {"subscribe", "'history': false"},
};

static void meddle(uint64_t *chance, struct peer **client)
{
    size_t choice = chance_below(chance, COUNT_OF(requests) + 2);
    if (choice >= COUNT_OF(requests)) {
        peer_close(*client);
        *client = peer_connect(job);
        return;
    }
    int64_t id =
        peer_send(*client, requests[choice][0], "{%s, 'timeout': 0.1}", requests[choice][1]);
    if (chance_below(chance, 4) > 0)
        peer_reply(*client, id);
}

static void check_seed(uint64_t seed)
{
    uint64_t chance = seed;
    begin("STANDIN_DEVICES=2", "WARPSPY_LEASE=20ms", "WARPSPY_WATCHDOG=30ms");
    struct peer *clients[CLIENTS];
    for (size_t index = 0; index < CLIENTS; index++)
        clients[index] = peer_connect(job);
    uint64_t kernels = 0;
    for (int count = 0; count < COMMANDS; count++) {
        size_t choice = chance_below(&chance, COUNT_OF(works) - IS_SANITIZED);
        kernels += works[choice].kernels;
        job_send(job, "%s", works[choice].command);
        struct pollfd answer = {.fd = job->output, .events = POLLIN};
        job_await(job,
                  (meddle(&chance, &clients[chance_below(&chance, CLIENTS)]), poll(&answer, 1, 0)));
        int status = job_receive(job);
        cr_assert_eq(status, 0, "seed %lu: %s gave %d\n%s", seed, works[choice].command, status,
                     job_log(job));
    }
    for (size_t index = 0; index < CLIENTS; index++)
        peer_close(clients[index]);
    job_await_count(job, "kernels", kernels);
    job_await(job, run("count attached") + run("count breakpoints") == 0);
    cr_assert_null(strstr(job_log(job), "GPU fault"), "seed %lu: %s", seed, job_log(job));
    end();
}

Test(chaos, the_job_does_all_its_work_and_ends_well)
{
    uint64_t first = strtoull(getenv("CHAOS_SEED") ?: "1", NULL, 0);
    for (uint64_t seed = first; seed < first + 4; seed++)
        check_seed(seed);
}
