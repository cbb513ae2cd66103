// Writes a run as one HTML file that needs nothing else. The files in page/ draw it.
#pragma once

#include "host/monitoring/reference.h"
#include "host/report/displayed_events.h"
#include "host/report/html_page.h"
#include "host/report/mass_peaks.h"
#include "host/report/occupancy.h"
#include "host/report/summary.h"

namespace sluice {

class HtmlReport final : public Sink {
 public:
  // Needs RunOptions::keep_collections. Throws ConfigurationError if a part of the page is not installed.
  HtmlReport(const Sequence& sequence, const std::filesystem::path& path, const Detector* with_truth);

  void event(const EventResult& result) override;
  // No `inputs` means simulated events.
  void close(const RunReport& run, const SequenceFile& file, const std::vector<std::filesystem::path>& inputs,
             const Detector& detector, const Reference& reference);

 private:
  const Sequence& sequence_;
  const Detector* with_truth_;  // null unless the run validates
  MassPeaks peaks_;
  HtmlPage page_;
  Occupancy occupancy_;
  DisplayedEvents events_;
};

}  // namespace sluice
