/* Base64 as in RFC 4648. Any thread. */
#pragma once

#include "base/buffer.h"

#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

/* Appends the padded text for `bytes`. */
void base64_encode(const void *bytes, size_t size, struct buffer *out);

/* Appends the bytes of `text`, which may lack its padding. False, with nothing appended, when it is
 * not base64 or memory runs out. */
bool base64_decode(const char *text, size_t length, struct buffer *out);
