#pragma once
#include <stddef.h>
HLSDSE_C void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t), *memset(void *, int, size_t);
HLSDSE_C int memcmp(const void *, const void *, size_t), strcmp(const char *, const char *), strncmp(const char *, const char *, size_t);
HLSDSE_C size_t strlen(const char *);
HLSDSE_C char *strcpy(char *, const char *), *strncpy(char *, const char *, size_t), *strcat(char *, const char *);
HLSDSE_C char *strchr(const char *, int), *strstr(const char *, const char *), *strtok(char *, const char *), *strerror(int);
