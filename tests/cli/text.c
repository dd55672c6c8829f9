#include "ctl/render/text.h"

#include "base/utf8.h"
#include "tests/support/chance.h"
#include "tests/support/sandbox.h"

#define assert_phrase(call, expected)             \
    do {                                          \
        struct phrase phrase_ = (call);           \
        cr_assert_str_eq(phrase_.text, expected); \
    } while (0)

Test(text, quantities)
{
    assert_phrase(text_duration(250 * MILLISECOND), "250 ms");
    assert_phrase(text_duration(1500 * MILLISECOND), "1.5 s");
    assert_phrase(text_duration(42 * SECOND), "42 s");
    assert_phrase(text_duration(185 * SECOND), "3 min 5 s");
    assert_phrase(text_duration(7260 * SECOND), "2 h 1 min");
    assert_phrase(text_size(3 << 19), "1.5 MiB");
    assert_phrase(text_count(1, "warp"), "1 warp");
    assert_phrase(text_count(2, "launch"), "2 launches");
    assert_phrase(text_lanes(0x800002ff), "0-7,9,31");
    assert_phrase(text_lanes(UINT32_MAX), "0-31");
}

Test(text, a_job_is_known_by_its_script)
{
    assert_phrase(text_command("/usr/bin/python3 -u jobs/train.py --epochs 3"), "train.py");
    assert_phrase(text_command("python -m pkg.train"), "pkg.train");
    assert_phrase(text_command("python -c import"), "python");
    assert_phrase(text_command("./reduce 1000"), "reduce");
    assert_phrase(text_command(NULL), "?");
}

Test(text, only_long_template_arguments_are_folded)
{
    assert_phrase(text_function("_Z5scaleIfEvPT_"), "scale<float>");
    assert_phrase(
        text_function("cutlass::Kernel<cutlass::gemm::Gemm<cutlass::Shape<128, 256, 64>, half>>"),
        "cutlass::Kernel<...>");
}

Test(text, fitting_never_splits_a_character_or_overflows)
{
    static const char *const characters[] = {"a", "é", "←", "\xf0\x9f\x90\x9b", "\n"};
    uint64_t seed = 7;
    for (int round = 0; round < 1000; round++) {
        SCOPED(buffer_deinit) struct buffer text = {0};
        size_t length = chance_below(&seed, 300);
        size_t width = 3 + chance_below(&seed, 300);
        for (size_t i = 0; i < length; i++)
            buffer_printf(&text, "%s", characters[chance_below(&seed, COUNT_OF(characters))]);
        struct phrase fitted = text_fit(buffer_text(&text), width);
        size_t count = 0;
        for (const char *next = fitted.text; *next; count++) {
            uint32_t code;
            size_t size = utf8_decode(next, &code);
            cr_assert(size && code != '\n');
            next += size;
        }
        cr_assert(count <= width && (count == length || strstr(fitted.text, "...")));
    }
}
