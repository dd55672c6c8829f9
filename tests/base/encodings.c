#include <criterion/criterion.h>

#include "base/base64.h"
#include "base/checksum.h"
#include "base/scope.h"
#include "base/utf8.h"
#include "tests/support/chance.h"

Test(base64, matches_the_standard)
{
    static const char *const cases[][2] = {
        {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foobar", "Zm9vYmFy"}, {"\xfb\xff", "+/8="}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_deinit) struct buffer text = {0};
        base64_encode(cases[i][0], strlen(cases[i][0]), &text);
        cr_assert_str_eq(buffer_text(&text), cases[i][1]);
    }
}

Test(base64, round_trips_every_length)
{
    uint64_t seed = 2;
    uint8_t bytes[200];
    for (size_t size = 0; size <= sizeof bytes; size++) {
        SCOPED(buffer_deinit) struct buffer text = {0};
        SCOPED(buffer_deinit) struct buffer back = {0};
        chance_fill(&seed, bytes, size);
        base64_encode(bytes, size, &text);
        cr_assert(base64_decode(text.data, text.size, &back));
        cr_assert(back.size == size && memcmp(back.data, bytes, size) == 0);
    }
}

Test(base64, refuses_other_text_and_appends_nothing)
{
    static const char *const cases[] = {"Z", "Zg=a", "Zm9v!", "Zm 9v", "Zg===", "Zm9\xff"};
    SCOPED(buffer_deinit) struct buffer out = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert(!base64_decode(cases[i], strlen(cases[i]), &out) && out.size == 0, "%s",
                  cases[i]);
}

Test(checksum, is_gzips_however_the_bytes_are_split)
{
    static const char text[] = "The quick brown fox jumps over the lazy dog";
    cr_assert_eq(checksum_extend(0, "123456789", 9), 0xcbf43926);
    for (size_t split = 0; split < sizeof text; split++) {
        uint32_t first = checksum_extend(0, text, split);
        cr_assert_eq(checksum_extend(first, text + split, strlen(text) - split), 0x414fa339);
    }
}

Test(utf8, decodes_strictly)
{
    static const char *const bad[] = {"\x80",         "\xc0\xaf",         "\xe2\x86",    "\xff",
                                      "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe0\x80\x80"};
    uint32_t code;
    cr_assert(utf8_decode("a", &code) == 1 && code == 'a');
    cr_assert(utf8_decode("é", &code) == 2 && code == 0xe9);
    cr_assert(utf8_decode("←", &code) == 3 && code == 0x2190);
    cr_assert(utf8_decode("\xf4\x8f\xbf\xbf", &code) == 4 && code == 0x10ffff);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_assert_eq(utf8_decode(bad[i], &code), 0, "case %zu", i);
}
