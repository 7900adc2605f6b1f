/* How much of a file system the tap's files may take. */
#pragma once

#include "../base/base.h"

/* How the name of each folder of weir run begins. Its files lie one folder further down. */
#define RUN_PREFIX "weir-run-"

/*
 * Gives a new file, which is empty, hidden and locked, its length and all its pages: a store to a
 * mapped page that has no room would kill the process. Returns false, and sets errno, if it cannot.
 */
bool room_reserve(const char *folder, int descriptor);

/* Frees the pages of an ended file that hold only zeros. It reads the same afterwards. */
void room_shrink(int descriptor);

/* Under the number of a closed standard stream, a file would get the application's output. */
int above_streams(int descriptor);

/* Returns whether no agent holds the lock of a file. */
bool has_ended(int reader);

/* Lets the owner of a file write to it for an instant. Returns a descriptor, or -1. */
int reopen_to_write(int folder, const char *name, int reader);
