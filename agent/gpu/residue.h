/* What the check at start leaves in memory. The thread that made the check. */
#pragma once

/* Unmaps the pages of a library's code and constants. They come back from its file when used. */
void residue_drop(const char *library);
