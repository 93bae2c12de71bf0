#pragma once
#include <hlsdse_linkage.h>
HLSDSE_C int errno;
