#include "ctl/health/health.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/standin/nvml/nvml.h"

static struct snapshot snapshot;
static char log_path[64];
static int log_file;
static struct health_sources sources = {MOCK_NVML, log_path, 60 * SECOND};

static void set_up(void)
{
    log_file = memfd_create("kmsg", 0);
    snprintf(log_path, sizeof log_path, "/proc/self/fd/%d", log_file);
}

static void tear_down(void)
{
    snapshot_deinit(&snapshot);
}

TestSuite(health, .init = set_up, .fini = tear_down);

static void add_gpu(struct mock_gpu gpu)
{
    mock_nvml.gpus[mock_nvml.count++] = gpu;
}

static const struct snapshot_health *survey_address(uint32_t domain, uint32_t bus)
{
    snapshot_deinit(&snapshot);
    snapshot.pid = 4711;
    cr_assert(vector_append(&snapshot.devices,
                            (struct snapshot_device){.pci_domain = domain, .pci_bus = bus}));
    health_finish(health_begin_from(&sources), &snapshot);
    return &snapshot.devices.items[0].health;
}

static const struct snapshot_health *survey_bus(uint32_t bus)
{
    return survey_address(0, bus);
}

static void log_line(int64_t age, const char *text)
{
    dprintf(log_file, "4,7,%" PRId64 ",-;%s\n", (clock_now() - age) / MICROSECOND, text);
}

static bool noted(const char *text)
{
    return snapshot.notes.count == 1 && strstr(snapshot.notes.items[0], text);
}

Test(health, devices_are_matched_by_address_not_order)
{
    add_gpu((struct mock_gpu){.bus = 0x3b});
    add_gpu((struct mock_gpu){.bus = 0x5d, .errors = {7, 2}, .pending = 1, .failed = 1});
    const struct snapshot_health *health = survey_bus(0x5d);
    cr_assert(health->available && health->retirement_pending && health->remapping_failed);
    cr_assert_eq(health->corrected_errors, 7);
    cr_assert_eq(health->uncorrected_errors, 2);
    health = survey_bus(0x3b);
    cr_assert(health->available && !health->retirement_pending && !health->lost);
    cr_assert_not(survey_bus(0x11)->available);
    cr_assert_eq(mock_nvml.open_handles, 0);
}

Test(health, an_older_gpu_without_ecc_retires_pages)
{
    add_gpu((struct mock_gpu){.bus = 1, .without_ecc = true, .retires_pages = true, .pending = 1});
    const struct snapshot_health *health = survey_bus(1);
    cr_assert_eq(health->uncorrected_errors, -1);
    cr_assert(health->retirement_pending);
}

Test(health, a_lost_gpu_is_the_one_that_nvml_cannot_place)
{
    add_gpu((struct mock_gpu){.bus = 1, .lost = true});
    add_gpu((struct mock_gpu){.bus = 2});
    cr_assert(survey_bus(1)->lost);
    cr_assert_not(survey_bus(2)->lost);
    snapshot_deinit(&snapshot);
    health_finish(health_begin_from(&sources), &snapshot);
    cr_assert(noted("fallen off the bus"));
}

Test(health, the_domain_tells_gpus_apart_and_is_not_guessed)
{
    add_gpu((struct mock_gpu){.domain = 1, .errors = {0, 9}});
    add_gpu((struct mock_gpu){.domain = 2});
    cr_assert_eq(survey_address(1, 0)->uncorrected_errors, 9);
    const struct snapshot_health *health = survey_address(2, 0);
    cr_assert(health->available && health->uncorrected_errors == 0);
    cr_assert_str_eq(health->uuid, "GPU-2-0");
    cr_assert_not(survey_address(SNAPSHOT_NONE, 0)->available);
    cr_assert(noted("PCI domain"));
}

Test(health, the_log_counts_as_read_only_if_it_reaches_back_far_enough)
{
    add_gpu((struct mock_gpu){.bus = 1});
    cr_assert_not(survey_bus(1)->log_read, "it is empty");
    log_line(0, "the ones before this were overwritten");
    cr_assert_not(survey_bus(1)->log_read);
    cr_assert(ftruncate(log_file, 0) == 0 && lseek(log_file, 0, SEEK_SET) == 0);
    dprintf(log_file, "5,0,0,-;Linux version 6\n");
    cr_assert(survey_bus(1)->log_read);
    sources.kernel_log = "/nonexistent";
    cr_assert_not(survey_bus(1)->log_read);
}

Test(health, an_application_xid_counts_only_for_the_process_that_it_names)
{
    add_gpu((struct mock_gpu){.bus = 1});
    log_line(0, "NVRM: Xid (PCI:0000:01:00): 13, pid='<unknown>', name=<unknown>, Graphics");
    log_line(0, "NVRM: Xid (PCI:0000:01:00): 43, pid=47110, name=python, Ch 00000008");
    log_line(0, "NVRM: Xid (PCI:0000:01:00): 31, pid=4711, name=python, Ch 00000008");
    log_line(0, "NVRM: Xid (PCI:0000:01:00): 48, pid=9, name=python, An uncorrectable");
    const struct snapshot_health *health = survey_bus(1);
    cr_assert(health->xids.count == 2 && health->xids.items[0] == 31 &&
              health->xids.items[1] == 48);
    snapshot_deinit(&snapshot);
    health_finish(health_begin_from(&sources), &snapshot);
    cr_assert(noted("0000:01:00 (GPU-0-1) raised Xid 48"));
}

Test(health, recent_xids_of_this_gpu_come_from_the_kernel_log)
{
    add_gpu((struct mock_gpu){.bus = 0x3b});
    log_line(3600 * SECOND, "NVRM: Xid (PCI:0000:3b:00): 13, an earlier job's");
    log_line(0, "NVRM: Xid (PCI:0000:5d:00): 31, another GPU's");
    log_line(0, "NVRM: Xid (PCI:0000:3b:00 GPU-I:05): 94, pid=7, Contained");
    log_line(0, "NVRM: Xid (PCI:0000:3b:00): 94, again");
    log_line(0, "NVRM: Xid (PCI:0000:3b");
    log_line(0, "NVRM: Xid (0000:3b:00): 79, GPU has fallen off the bus.");
    const struct snapshot_health *health = survey_bus(0x3b);
    cr_assert_eq(health->xids.count, 2);
    cr_assert_eq(health->xids.items[0], 94);
    cr_assert_eq(health->xids.items[1], 79);
    cr_assert(health->lost);
}

Test(health, without_the_log_xids_come_from_nvml)
{
    add_gpu((struct mock_gpu){.bus = 1, .xid = 62});
    add_gpu((struct mock_gpu){.bus = 2, .xid = 48});
    sources.kernel_log = "/nonexistent";
    const struct snapshot_health *health = survey_bus(2);
    cr_assert_eq(health->xids.count, 1);
    cr_assert_eq(health->xids.items[0], 48);
}

Test(health, a_missing_library_is_no_news)
{
    sources.library = "/nonexistent/libnvidia-ml.so.1";
    cr_assert_not(survey_bus(1)->available);
    cr_assert_eq(snapshot.notes.count, 0);
}

Test(health, a_hung_library_is_left_behind_and_asked_again_once_it_returns, .timeout = 60)
{
    add_gpu((struct mock_gpu){.bus = 1});
    mock_nvml.hang = true;
    sources.patience = 10 * MILLISECOND;
    for (int i = 0; i < 3; i++) {
        cr_assert_not(survey_bus(1)->available);
        cr_assert(noted("did not answer"));
    }
    cr_assert_leq(mock_nvml.initializations, 1);
    mock_nvml.hang = false;
    sources.patience = 60 * SECOND;
    while (!survey_bus(1)->available)
        clock_sleep(MILLISECOND);
}
