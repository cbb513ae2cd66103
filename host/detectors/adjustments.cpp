#include "host/detectors/adjustments.h"

#include <algorithm>

#include "device/common/channel_mask.h"

namespace sluice {

const Adjustable::Part* Adjustable::find(const std::string& name) const {
  const auto found = std::ranges::find(parts, name, &Part::name);
  return found != parts.end() ? &*found : nullptr;
}

bool Faulty::has_source(int source) const { return std::ranges::binary_search(sources, source); }

bool Faulty::has_channel(int32_t channel) const {
  return is_in_share(share, channel) ||
         is_in_ranges(edges.data(), static_cast<int>(edges.size() / 2), channel);
}

void Faulty::add_ranges(std::vector<std::array<int32_t, 2>> ranges) {
  for (size_t i = 0; i < edges.size(); i += 2) ranges.push_back({edges[i], edges[i + 1]});
  std::ranges::sort(ranges);
  edges.clear();
  for (const auto& [begin, end] : ranges) {
    if (edges.empty() || begin > edges.back()) edges.insert(edges.end(), {begin, end});
    edges.back() = std::max(edges.back(), end);
  }
}

Faulty Adjustments::Part::masked() const {
  Faulty both{{}, dead.edges, dead.share};
  std::ranges::set_union(dead.sources, noisy.sources, std::back_inserter(both.sources));
  std::vector<std::array<int32_t, 2>> more;
  for (size_t i = 0; i < noisy.edges.size(); i += 2) more.push_back({noisy.edges[i], noisy.edges[i + 1]});
  if (!more.empty()) both.add_ranges(std::move(more));
  return both;
}

const Adjustments::Part& Adjustments::part(const std::string& name) const {
  static const Part untouched;
  const auto found = parts.find(name);
  return found != parts.end() ? found->second : untouched;
}

}  // namespace sluice
