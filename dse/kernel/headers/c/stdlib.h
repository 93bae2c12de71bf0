#pragma once
#include <stddef.h>
#include <sys/types.h>
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647
HLSDSE_C void *malloc(size_t), *calloc(size_t, size_t), *realloc(void *, size_t);
HLSDSE_C void free(void *), exit(int), abort(void), srand(unsigned);
HLSDSE_C int abs(int), rand(void), atoi(const char *), system(const char *), posix_memalign(void **, size_t, size_t);
HLSDSE_C long labs(long), atol(const char *), strtol(const char *, char **, int);
HLSDSE_C long long llabs(long long);
HLSDSE_C double atof(const char *), strtod(const char *, char **), drand48(void);
HLSDSE_C char *getenv(const char *);
#ifdef __cplusplus
extern "C++" {
long abs(long);
long long abs(long long);
float abs(float);
double abs(double);
}
#endif
