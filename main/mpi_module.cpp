// lib/sluice/mpi.so: the only code that calls MPI.
#include <mpi.h>
#include <unistd.h>

#include "host/commands/rank_link.h"

namespace sluice {
namespace {

void join(int* rank, int* count) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, count);
}

// MPI's own waits spin, which would take a core from the ranks that are still at work.
void gather(const void* own, int bytes, void* all) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) usleep(500);
}

constexpr RankLink rank_link{join, gather, [] { MPI_Finalize(); },
                             [](int status) { MPI_Abort(MPI_COMM_WORLD, status); }};

}  // namespace
}  // namespace sluice

extern "C" const sluice::RankLink* sluice_module() { return &sluice::rank_link; }
