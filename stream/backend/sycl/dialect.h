// SYCL's kernels are plain C++.
#pragma once

#define SLUICE_DEVICE inline
#define SLUICE_ANYWHERE inline
