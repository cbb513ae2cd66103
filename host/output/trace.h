// Writes what each stream did when, in Chrome's trace format.
#pragma once

#include "host/io/text/text_file.h"
#include "stream/results.h"

namespace sluice {

class Trace final : public Sink {
 public:
  Trace(const Sequence& sequence, int streams, const std::filesystem::path& path);

  void batch(const BatchResults& results, double progress) override;
  void close(Ending ending);

 private:
  TextFile file_;
  std::vector<std::string> steps_;
  Clock::time_point origin_ = Clock::now();
};

}  // namespace sluice
