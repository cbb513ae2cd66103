#pragma once

#include "stream/raw_event.h"

namespace sluice {

// Stands in front of another source, to look at its events or change them in next().
class ForwardedEvents : public EventSource {
 public:
  explicit ForwardedEvents(EventSource* from = nullptr) : source(from) {}

  bool is_ready_by(std::chrono::steady_clock::time_point deadline) override {
    return source->is_ready_by(deadline);
  }
  ReadAhead* read_ahead(const ReadAheadOptions& options) override { return source->read_ahead(options); }
  bool skip() override { return source->skip(); }
  [[nodiscard]] double progress() const override { return source->progress(); }

  EventSource* source;
};

}  // namespace sluice
