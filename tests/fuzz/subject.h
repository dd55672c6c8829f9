/* The image that the location and expression targets work on: subject.cu, built with -G. */
#pragma once

#include "base/buffer.h"
#include "cubin/cubin.h"

/* Appends the image as the driver would relocate it. */
bool subject_place(const void *bytes, size_t size, struct buffer *placed);

/* Both last as long as the process. */
const struct buffer *subject_bytes(void);
struct cubin *subject_cubin(void);
