/* Which of a directory's files stand for a process each. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

struct listed_file {
    char *path;
    char *report; /* for a record or a stall snapshot: its process's last report, or NULL */
};

struct listing {
    VECTOR(struct listed_file) files;
    VECTOR(char *) notes; /* a sentence for each file that is left out */
    size_t records;       /* how many of `files` are records or stall snapshots */
};

/* Appends its snapshots and core dumps, and the records of processes that have ended. A live
 * process's record counts only if it is a rank that was there when another left a file.
 * ERROR_NOT_FOUND when there is nothing. */
bool listing_add_directory(struct listing *listing, const char *path, struct error *error);

bool listing_add_file(struct listing *listing, const char *path, struct error *error);

/* Fills an empty snapshot. */
bool listing_load(const struct listed_file *file, struct snapshot *snapshot, struct error *error);

void listing_deinit(struct listing *listing);
