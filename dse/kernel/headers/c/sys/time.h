#pragma once
#include <time.h>
struct timeval { time_t tv_sec; long tv_usec; };
HLSDSE_C int gettimeofday(struct timeval *, void *);
