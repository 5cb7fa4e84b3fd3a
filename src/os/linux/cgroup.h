/* Linux's control groups, by which containers, systemd and batch systems limit a process. */
#ifndef TW_OS_LINUX_CGROUP_H
#define TW_OS_LINUX_CGROUP_H

#include <stdint.h>

/* Returns the least limit of the process's group and of its ancestors, or UINT64_MAX. */
uint64_t tw_cgroup_memory_limit(void);

#endif
