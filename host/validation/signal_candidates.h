// What a candidate is made of, and whether that is the signal.
#pragma once

#include <map>

#include "host/detectors/detector.h"

namespace sluice {

// Calls visit(slot, row) for the row and, wherever that returns true, for all that the row is made of.
void for_each_part(const Sequence& sequence, const EventResult& result, int slot, int row,
                   const std::function<bool(int, int)>& visit);

// For one event. It needs collections and whole events kept.
class SignalCandidates {
 public:
  SignalCandidates(const Detector& detector, const Sequence& sequence, const EventResult& result)
      : detector_(detector), sequence_(sequence), result_(result) {}

  // Whether it has tracks, and all of them are the signal's.
  bool is_signal(int slot, int row);
  // Whether the line would have fired on such candidates alone.
  bool fires(const Line& line);

 private:
  const Detector& detector_;
  const Sequence& sequence_;
  const EventResult& result_;
  std::map<int, std::vector<bool>> rows_;  // by slot
};

}  // namespace sluice
