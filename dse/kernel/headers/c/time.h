#pragma once
#include <sys/types.h>
#define CLOCKS_PER_SEC 1000000
struct timespec { time_t tv_sec; long tv_nsec; };
HLSDSE_C time_t time(time_t *);
HLSDSE_C clock_t clock(void);
