/* Lets the executable link until these parts land. Real definitions win. */
#include "ctl/core/core.h"
#include "ctl/diagnosis/diagnosis.h"
#include "ctl/html/html.h"
#include "ctl/ranks/ranks.h"
#include "ipc/health.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define WEAK __attribute__((weak))
#define ABSENT { if (error) *error = (struct error){ERROR_UNAVAILABLE, "not written yet"}; return false; }
WEAK bool core_recognize(const void *bytes, size_t size) { return false; }
WEAK bool core_decode(const void *bytes, size_t size, struct snapshot *snapshot, struct error *error) ABSENT
WEAK bool html_write(json_object *report, const char *path, struct error *error) ABSENT
WEAK bool ranks_show(struct invocation *invocation, struct error *error) ABSENT
WEAK bool ranks_dump(struct invocation *invocation, json_object *params, struct error *error) ABSENT
WEAK void health_read(struct snapshot *snapshot) {}
WEAK json_object *diagnosis_findings(const struct snapshot *snapshot, struct cubin *const *cubins) { return json_object_new_array(); }
WEAK uint64_t diagnosis_representative_pc(const struct cubin *cubin, uint32_t architecture, uint64_t pc) { return pc; }
