#pragma once

// A module is compiled with SLUICE_TEAM, which names its back end's header, and a GPU's also with
// SLUICE_DIALECT. A CPU's has SLUICE_CPU, and its lanes as SLUICE_VECTORS where it has any. Host
// code has none of these.
#ifdef SLUICE_DIALECT
#include SLUICE_DIALECT
// Before a loop that a thread takes a few times only. Unrolled, it would spend longer on counting its turns.
#define SLUICE_SHORT_LOOP _Pragma("unroll 1")
// Before a loop over a small array, which then stays in registers.
#define SLUICE_UNROLLED _Pragma("unroll")
#else
#define SLUICE_DEVICE inline
#define SLUICE_ANYWHERE inline
#define SLUICE_SHORT_LOOP
#define SLUICE_UNROLLED
#endif

#ifndef SLUICE_TEAM
#define SLUICE_TEAM "stream/backend/cpu/team.h"
#endif

// In place of SLUICE_DEVICE, for a search. Inlined in a long kernel, a CPU's innermost loop would fetch its
// pointers from the stack.
#if defined(SLUICE_VECTORS) && !defined(SLUICE_SANITIZED)
#define SLUICE_SEARCH __attribute__((noinline, flatten))
#else
#define SLUICE_SEARCH SLUICE_DEVICE
#endif
