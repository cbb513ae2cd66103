#pragma once

#if defined(SLUICE_CUDA)
#include "stream/backend/cuda/team.h"
#elif defined(SLUICE_SIMT)
#include "stream/backend/simt/team.h"
#else
#include "stream/backend/cpu/team.h"
#endif
