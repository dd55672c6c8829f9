/* Core files that a real driver wrote for our examples. */
#include <criterion/criterion.h>
#include <string.h>

#include "ctl/render/report/report.h"
#include "ctl/sources/input.h"

static json_object *report;

static void tear_down(void)
{
    json_object_put(report);
}

TestSuite(real, .fini = tear_down);

static json_object *first_finding(const char *path, const char *kind)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    struct error error;
    cr_assert(input_load(path, &snapshot, &error), "%s", error.message);
    report = report_build(&snapshot, REPORT_STANDARD, NULL);
    json_object *finding = json_at(json_get(report, "findings"), 0);
    cr_assert_str_eq(json_text(finding, "kind", ""), kind);
    return finding;
}

Test(real, a_spin_has_its_word_and_its_line)
{
    json_object *finding = first_finding(REAL_CORES "spin_flag.core", "spin-wait");
    cr_assert_eq(json_hex(finding, "value"), 41);
    cr_assert_eq(json_hex(finding, "compared_with"), 42);
    json_object *group = json_at(json_get(report, "groups"), 0);
    cr_assert_str_eq(json_text(group, "kernel", ""), "await_sequence");
    cr_assert_eq(json_integer(group, "warps", 0), 2);
    cr_assert_eq(json_integer(json_at(json_get(group, "frames"), 0), "line", 0), 9);
}

Test(real, without_memory_the_word_is_what_the_thread_last_read)
{
    json_object *finding = first_finding(REAL_CORES "spin_flag_without_memory.core", "spin-wait");
    cr_assert_eq(json_integer(finding, "argument", -1), 0);
    cr_assert_eq(json_hex(finding, "value"), 41);
    cr_assert(strstr(json_object_to_json_string(json_get(report, "notes")), "no global memory"));
}

Test(real, an_mbarrier_is_read_from_shared_memory)
{
    json_object *finding = first_finding(REAL_CORES "mbarrier_bytes.core", "mbarrier-wait");
    cr_assert_eq(json_integer(finding, "pending_bytes", 0), 1024);
    cr_assert_eq(json_integer(finding, "expected_arrivals", 0), 1);
}

Test(real, a_fault_has_its_kind_and_block)
{
    json_object *finding = first_finding(REAL_CORES "fault_load.core", "fault");
    cr_assert_str_eq(json_text(finding, "exception", ""), "illegal address");
    cr_assert_eq(json_dim3(finding, "block").x, 1);
}
