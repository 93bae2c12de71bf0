#pragma once
#include <stddef.h>
typedef long ssize_t, off_t, time_t, clock_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
#ifdef __cplusplus
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
#endif
