#include "ctl/sources/ranks/relay.h"

#include <search.h>
#include <string.h>

#include "base/base64.h"
#include "base/cursor.h"
#include "base/scope.h"

enum {
    DIGIT_BITS = 6,
    DIGIT_MASK = (1 << DIGIT_BITS) - 1,
    DIGITS = RELAY_LINE_SIZE - 4,
    CHECK_DIGITS = 8,
    DATA_DIGITS = DIGITS - CHECK_DIGITS,
    DATA_SIZE = DATA_DIGITS * DIGIT_BITS / 8,
    HEADER_SIZE = 16,
    PIECE_SIZE = DATA_SIZE - HEADER_SIZE,
    TELLING_RUN = 60, /* digits in a row, which messages for people do not have */
    HEAD_LIMIT = 256, /* split frames that can wait for their ends at once */
};

#define CHECK_MASK ((UINT64_C(1) << CHECK_DIGITS * DIGIT_BITS) - 1)

/* A frame is sound when its digits' terms add up to 0. Being a sum, the check also shows in one
 * pass where the start of a split frame and its end fit together. */
static uint64_t check_term(size_t position, uint8_t digit)
{
    if (position >= DATA_DIGITS)
        return (uint64_t)strcspn(BASE64_DIGITS, (const char[]){(char)digit, '\0'})
               << (position - DATA_DIGITS) * DIGIT_BITS;
    uint64_t mixed = ((position << 8 | digit) + 1) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return mixed ^ mixed >> 32;
}

size_t relay_line_count(size_t size)
{
    return size / PIECE_SIZE + 1;
}

void relay_line(uint64_t id, const void *message, size_t size, size_t index,
                char line[RELAY_LINE_SIZE])
{
    uint8_t data[DATA_SIZE] = {0};
    const uint32_t header[] = {(uint32_t)id, (uint32_t)(id >> 32), (uint32_t)size, (uint32_t)index};
    size_t offset = index * PIECE_SIZE;
    memcpy(data, header, HEADER_SIZE);
    memcpy(data + HEADER_SIZE, (const char *)message + offset, MINIMUM(size - offset, PIECE_SIZE));
    SCOPED(buffer_deinit) struct buffer digits = {0};
    base64_encode(data, sizeof data, &digits);

    char *next = line;
    *next++ = ' '; /* sets the frame off from a launcher's prefix */
    *next++ = '{';
    uint64_t sum = 0;
    for (size_t i = 0; i < DATA_DIGITS; i++) {
        /* Out of memory, the line is lost as any other may be. */
        *next = (char)(digits.failed ? ' ' : digits.data[i]);
        sum += check_term(i, (uint8_t)*next++);
    }
    for (size_t i = 0; i < CHECK_DIGITS; i++)
        *next++ = BASE64_DIGITS[-sum >> i * DIGIT_BITS & DIGIT_MASK];
    *next++ = '}';
    *next = '\n';
}

bool relay_is_framed(const char *line)
{
    for (size_t run; *line; line += run ? run : 1) {
        run = strspn(line, BASE64_DIGITS);
        if (run >= TELLING_RUN || line[run] == '}')
            return true;
    }
    return false;
}

struct message {
    uint64_t id;
    uint32_t size;
    size_t lacking; /* lines */
    /* Pieces in the order of arrival, each after its index, so that memory follows the input and
     * not the size that a frame claims. */
    struct buffer pieces;
    uint8_t *seen; /* a bit for each line */
};

struct digits {
    size_t count;
    uint8_t values[DIGITS];
};

struct relay_reader {
    void (*deliver)(const struct buffer *message, void *context);
    void *context;
    void *messages; /* a tsearch() tree, by id */
    size_t incomplete;
    bool advanced;
    bool is_digit[UINT8_MAX + 1];

    /* The digits since the last other character; line ends do not count as one. */
    size_t run_length;
    uint8_t run[DIGITS]; /* a ring of the latest */
    bool opened;         /* that character was "{" */
    struct digits head;  /* if so, the earliest */

    struct digits heads[HEAD_LIMIT]; /* a ring of those that came to no sound end */
    size_t next_head;
};

static int compare_messages(const void *left, const void *right)
{
    uint64_t a = ((const struct message *)left)->id;
    uint64_t b = ((const struct message *)right)->id;
    return (a > b) - (a < b);
}

static void message_destroy(void *pointer)
{
    struct message *message = pointer;
    buffer_deinit(&message->pieces);
    free(message->seen);
    free(message);
}

static struct message *message_find(struct relay_reader *reader, uint64_t id, uint32_t size)
{
    struct message wanted = {.id = id, .size = size, .lacking = relay_line_count(size)};
    struct message **found = tfind(&wanted, &reader->messages, compare_messages);
    if (found)
        return (*found)->size == size ? *found : NULL;
    struct message *message = malloc(sizeof *message);
    if (!message)
        return NULL;
    *message = wanted;
    message->seen = calloc(wanted.lacking / 8 + 1, 1);
    if (!message->seen || !tsearch(message, &reader->messages, compare_messages)) {
        message_destroy(message);
        return NULL;
    }
    reader->incomplete++;
    return message;
}

static void message_finish(struct relay_reader *reader, struct message *message)
{
    SCOPED(buffer_deinit) struct buffer whole = {0};
    char *bytes = buffer_extend(&whole, message->size);
    struct cursor pieces = cursor_over(message->pieces.data, message->pieces.size);
    while (bytes && pieces.left) {
        size_t offset = (size_t)cursor_u32(&pieces) * PIECE_SIZE;
        struct cursor piece = cursor_split(&pieces, PIECE_SIZE);
        cursor_read(&piece, bytes + offset, MINIMUM(message->size - offset, PIECE_SIZE));
    }
    bool sound = bytes && !message->pieces.failed;
    buffer_deinit(&message->pieces);
    if (sound) {
        reader->incomplete--;
        reader->deliver(&whole, reader->context);
    }
}

static void take_frame(struct relay_reader *reader, const uint8_t digits[DIGITS])
{
    SCOPED(buffer_deinit) struct buffer data = {0};
    if (!base64_decode((const char *)digits, DATA_DIGITS, &data))
        return;
    struct cursor frame = cursor_over(data.data, data.size);
    uint64_t id = cursor_u64(&frame);
    uint32_t size = cursor_u32(&frame);
    uint32_t index = cursor_u32(&frame);
    if (size > RELAY_MESSAGE_LIMIT || index >= relay_line_count(size))
        return;
    struct message *message = message_find(reader, id, size);
    uint8_t bit = (uint8_t)(1 << index % 8);
    if (!message || message->seen[index / 8] & bit)
        return;
    message->seen[index / 8] |= bit;
    buffer_append(&message->pieces, &index, sizeof index);
    buffer_append(&message->pieces, frame.next, PIECE_SIZE);
    reader->advanced = true;
    if (--message->lacking == 0)
        message_finish(reader, message);
}

/* The end of a frame: `values` is right from `start` on, and sums[i] adds its terms from i on. */
struct tail {
    size_t start;
    uint8_t values[DIGITS];
    uint64_t sums[DIGITS + 1];
};

static void read_tail(const struct relay_reader *reader, struct tail *tail)
{
    tail->start = DIGITS - MINIMUM(reader->run_length, DIGITS);
    tail->sums[DIGITS] = 0;
    for (size_t i = DIGITS; i-- > tail->start;) {
        tail->values[i] = reader->run[(reader->run_length + i) % DIGITS];
        tail->sums[i] = tail->sums[i + 1] + check_term(i, tail->values[i]);
    }
}

/* Whether some start of `head` and the rest from `tail` make a sound frame. */
static bool join(const struct digits *head, const struct tail *tail, uint8_t joined[DIGITS])
{
    if (head->count < tail->start)
        return false;
    uint64_t sum = 0;
    for (size_t split = 0;; split++) {
        if (split >= tail->start && ((sum + tail->sums[split]) & CHECK_MASK) == 0) {
            memcpy(joined, head->values, split);
            memcpy(joined + split, tail->values + split, DIGITS - split);
            return true;
        }
        if (split == head->count)
            return false;
        sum += check_term(split, head->values[split]);
    }
}

static void keep_head(struct relay_reader *reader)
{
    if (reader->opened && reader->head.count)
        reader->heads[reader->next_head++ % HEAD_LIMIT] = reader->head;
}

static void close_frame(struct relay_reader *reader)
{
    struct tail tail;
    read_tail(reader, &tail);
    bool whole = tail.start == 0 && (tail.sums[0] & CHECK_MASK) == 0;
    if (!whole || reader->run_length != DIGITS)
        keep_head(reader);
    if (whole) {
        take_frame(reader, tail.values);
        return;
    }
    /* Every head is tried: one that lacks only "}" is sound with any tail. */
    for (size_t i = 0; i < MINIMUM(reader->next_head, HEAD_LIMIT); i++) {
        uint8_t joined[DIGITS];
        if (join(&reader->heads[i], &tail, joined))
            take_frame(reader, joined);
    }
}

bool relay_reader_feed(struct relay_reader *reader, const char *text, size_t size)
{
    reader->advanced = false;
    for (const char *next = text; next < text + size; next++) {
        if (reader->is_digit[(uint8_t)*next]) {
            reader->run[reader->run_length++ % DIGITS] = (uint8_t)*next;
            if (reader->head.count < DIGITS)
                reader->head.values[reader->head.count++] = (uint8_t)*next;
        } else if (*next != '\n' && *next != '\r') {
            if (*next == '}')
                close_frame(reader);
            else
                keep_head(reader);
            reader->opened = *next == '{';
            reader->run_length = 0;
            reader->head.count = 0;
        }
    }
    return reader->advanced;
}

struct relay_reader *
relay_reader_create(void (*deliver)(const struct buffer *message, void *context), void *context)
{
    struct relay_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    reader->deliver = deliver;
    reader->context = context;
    for (const char *digit = BASE64_DIGITS; *digit; digit++)
        reader->is_digit[(uint8_t)*digit] = true;
    return reader;
}

void relay_reader_destroy(struct relay_reader *reader)
{
    if (reader)
        tdestroy(reader->messages, message_destroy);
    free(reader);
}

size_t relay_reader_incomplete(const struct relay_reader *reader)
{
    return reader->incomplete;
}
