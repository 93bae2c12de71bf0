#pragma once
#include <hlsdse_linkage.h>
HLSDSE_C int isalpha(int), isdigit(int), isalnum(int), isspace(int), isupper(int), islower(int), toupper(int), tolower(int);
