#include "ctl/sources/ranks/relay.h"

#include <criterion/criterion.h>
#include <string.h>

#include "base/scope.h"

enum {
    SENDERS = 8
};

static const size_t sizes[SENDERS] = {1, 358, 359, 360, 718, 5000, 20000, 20001};
static struct buffer messages[SENDERS];
static struct buffer outputs[SENDERS]; /* each sender's lines */
static struct buffer stream;           /* what the launcher makes of them */
static size_t deliveries[SENDERS];
static unsigned seed = 1;

static size_t below(size_t limit)
{
    return (size_t)rand_r(&seed) % limit;
}

static void set_up(void)
{
    for (size_t i = 0; i < SENDERS; i++) {
        uint8_t *bytes = buffer_extend(&messages[i], sizes[i]);
        /* Every other one is all zeros, so that many frames look alike. */
        for (size_t at = 0; at < sizes[i]; at++)
            bytes[at] = i % 2 ? (uint8_t)below(256) : 0;
        for (size_t line = 0; line < relay_line_count(sizes[i]); line++)
            relay_line(i, bytes, sizes[i], line, buffer_extend(&outputs[i], RELAY_LINE_SIZE));
    }
}

static void tear_down(void)
{
    for (size_t i = 0; i < SENDERS; i++) {
        buffer_deinit(&messages[i]);
        buffer_deinit(&outputs[i]);
    }
    buffer_deinit(&stream);
}

TestSuite(relay, .init = set_up, .fini = tear_down);

static void deliver(const struct buffer *message, void *context)
{
    (void)context;
    size_t sender = 0;
    while (sender < SENDERS && sizes[sender] != message->size)
        sender++;
    cr_assert_lt(sender, SENDERS);
    cr_assert_arr_eq(message->data, messages[sender].data, message->size);
    deliveries[sender]++;
}

/* Gives the number of messages left incomplete. */
static size_t read_stream(void)
{
    memset(deliveries, 0, sizeof deliveries);
    struct relay_reader *reader = relay_reader_create(deliver, NULL);
    for (size_t at = 0, size; at < stream.size; at += size) {
        size = 1 + below(2000);
        relay_reader_feed(reader, stream.data + at, MINIMUM(size, stream.size - at));
    }
    size_t incomplete = relay_reader_incomplete(reader);
    relay_reader_destroy(reader);
    buffer_deinit(&stream);
    return incomplete;
}

static void assert_each_arrives_once(void)
{
    cr_assert_eq(read_stream(), 0);
    for (size_t i = 0; i < SENDERS; i++)
        cr_assert_eq(deliveries[i], 1, "sender %zu: %zu times", i, deliveries[i]);
}

/* Takes pieces of `least` to `most` bytes from senders at random. */
static void interleave(size_t least, size_t most, const char *prefix, const char *suffix)
{
    size_t taken[SENDERS] = {0};
    for (size_t finished = 0; finished < SENDERS;) {
        size_t sender = below(SENDERS);
        size_t size = least + below(most - least + 1);
        size = MINIMUM(size, outputs[sender].size - taken[sender]);
        if (size == 0)
            continue;
        buffer_printf(&stream, "%s%.*s%s", prefix, (int)size, outputs[sender].data + taken[sender],
                      suffix);
        taken[sender] += size;
        finished += taken[sender] == outputs[sender].size;
    }
}

Test(relay, prefixes_noise_and_duplicates_do_no_harm)
{
    interleave(RELAY_LINE_SIZE, RELAY_LINE_SIZE, "[1,0]<stdout>:", "Warning: {a} {\"json\": {}}\n");
    interleave(RELAY_LINE_SIZE, RELAY_LINE_SIZE, "node17", "");
    assert_each_arrives_once();
}

Test(relay, lines_may_come_in_any_order_and_end_in_crlf)
{
    for (size_t i = 0; i < SENDERS; i++) {
        for (size_t at = outputs[i].size; at; at -= RELAY_LINE_SIZE)
            buffer_printf(&stream, "%.*s\r\n", RELAY_LINE_SIZE - 1,
                          outputs[i].data + at - RELAY_LINE_SIZE);
    }
    assert_each_arrives_once();
}

Test(relay, wrapped_lines_are_joined)
{
    for (size_t i = 0; i < SENDERS; i++) {
        for (size_t at = 0; at < outputs[i].size; at += 80)
            buffer_printf(&stream, "%.80s\r\n", outputs[i].data + at);
    }
    assert_each_arrives_once();
}

Test(relay, lines_that_other_writers_split_are_mended)
{
    for (int round = 0; round < 40; round++) {
        interleave(RELAY_LINE_SIZE, 4095, round % 2 ? "[1,3]<stdout>:" : "", round % 3 ? "" : "\n");
        assert_each_arrives_once();
    }
}

Test(relay, a_damaged_message_is_counted_and_never_delivered)
{
    for (size_t at = 2; at < RELAY_LINE_SIZE - 1; at++) {
        buffer_append(&stream, outputs[5].data, outputs[5].size);
        char *character = &stream.data[RELAY_LINE_SIZE + at];
        *character = *character == 'A' ? 'B' : 'A';
        cr_assert_eq(read_stream(), 1, "damaged at %zu", at);
        cr_assert_eq(deliveries[5], 0);
    }
}
