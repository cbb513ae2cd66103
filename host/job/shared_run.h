// How ranks divide a run, and put its results together again.
#pragma once

#include "host/job/job.h"
#include "host/job/ranks.h"
#include "host/report/summary.h"

namespace sluice {

// The options with this rank's own outputs. Throws ConfigurationError for what ranks cannot share.
JobOptions options_for_rank(JobOptions options, const Ranks& ranks);

// Every rank must call this. On rank 0, it adds the results of the others.
void merge_ranks(const Ranks& ranks, RunSummary& summary, FirstFlagged& flagged, uint64_t& resumed_from);

// On rank 0, with those that only other ranks raised.
std::vector<Alarm> merge_alarms(const Ranks& ranks, std::vector<Alarm> own);

}  // namespace sluice
