// What Sluice needs of MPI. It lies in a module, so that the executable runs where there is no MPI.
#pragma once

namespace sluice {

// A failure inside MPI ends the job.
struct RankLink {
  void (*join)(int* rank, int* count);
  // Gives every rank the bytes of all, in the order of the ranks.
  void (*gather)(const void* own, int bytes, void* all);
  // Waits for all ranks.
  void (*leave)();
  void (*abort)(int status);
};

}  // namespace sluice
