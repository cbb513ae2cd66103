// How ranks divide a run, and put its results together again.
#pragma once

#include "host/commands/commands.h"
#include "host/commands/ranks.h"

namespace sluice {

// kept.mdf.gz becomes kept.3.mdf.gz.
std::filesystem::path name_for_rank(const std::filesystem::path& output, int rank);

// The command with this rank's own outputs. Throws ConfigurationError for what ranks cannot share.
RunCommand command_for_rank(RunCommand command, const Ranks& ranks);

// Every rank must call this. On rank 0, it adds the results of the others.
void merge_ranks(const Ranks& ranks, RunSummary& summary, FirstFlagged& flagged, uint64_t& resumed_from);

// As run(command), for one rank's share of the input.
int run(const RunCommand& whole, Ranks& ranks);

}  // namespace sluice
