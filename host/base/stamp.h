/* stamp.h: how a file stood, to tell later whether it has changed. Any thread may call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zero for a file that does not exist. */
struct stamp {
    int64_t device, inode, size, changed_s, changed_ns;
};

struct stamp stamp_of(const char *path);
bool stamp_equal(struct stamp a, struct stamp b);
