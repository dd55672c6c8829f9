/* From the bytes of an instruction to what it does. Any thread. */
#pragma once

#include "cubin/sass/instruction.h"

/* `code` is 16 bytes; `architecture` is 90 for sm_90. Any bytes decode, if only as SASS_UNKNOWN. */
void sass_decode(uint32_t architecture, uint64_t pc, const void *code,
                 struct sass_instruction *instruction);

/* Whether the decoder is checked against nvdisasm for this architecture's family. */
bool sass_supports(uint32_t architecture);

/* Sets the entries of `written`, which has SASS_SLOT_COUNT, for what the instruction writes. */
void sass_mark_written(const struct sass_instruction *instruction, bool *written);
