/* The program's threads. */
#pragma once

/* Logs the last launches, the first time that `call` returns an error which ends a context. */
void sticky_report(const char *call, int result);
