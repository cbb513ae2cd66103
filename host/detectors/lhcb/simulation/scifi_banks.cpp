#include "host/detectors/lhcb/simulation/scifi_banks.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>

#include "device/scifi/bank.h"
#include "stream/raw_event.h"

namespace sluice {
namespace {

// Adds the clusters of one photodetector, whose light is sorted by its lower edge.
void read_out_sipm(std::span<const FibreLight> light, int link, int version, std::vector<uint16_t>& words,
                   std::vector<HitLink>& links) {
  constexpr int most_clusters = 16;  // the front end has no room for more
  constexpr double widest_single = 4.5;
  const auto word = [&](int channel, int flags) {
    return static_cast<uint16_t>(link << scifi::link_shift | channel << 2 | flags);
  };
  for (int clusters = 0; !light.empty() && clusters < most_clusters; ++clusters) {
    const double low = light[0].centre - light[0].width / 2;
    double high = low, sum = 0;
    size_t size = 0;
    for (; size < light.size() && light[size].centre - light[size].width / 2 <= high + 0.5; ++size) {
      high = std::max(high, light[size].centre + light[size].width / 2);
      sum += light[size].centre;
    }
    const auto link_hit = [&](int channel) {
      for (const FibreLight& part : light.first(size)) {
        if (part.particle != Particle::none &&
            (size == 1 || std::abs(part.centre - channel) < part.width / 2 + 3))
          links.push_back({part.particle, scifi::lhcb_id_prefix + part.sipm + channel});
      }
    };
    const int apart = std::clamp(static_cast<int>(std::lround(high - low)) - 2, 3, 127);
    const int opening = static_cast<int>(std::lround((low + high - apart + 1) / 2));
    if (high - low > widest_single && opening >= 0 && opening + apart < 128) {
      words.push_back(word(opening, scifi::wide_flag | scifi::half_flag));
      words.push_back(word(opening + apart, scifi::wide_flag));
      const auto split = scifi::Split<int>::of_wide(version, words.end()[-2], words.back());
      for (int k = 0; k < split.more; ++k) link_hit(opening + split.first / 2 + 4 * k);
      link_hit(opening + split.last / 2);
    } else {
      const int halves =
          std::clamp(static_cast<int>(std::lround(2 * sum / static_cast<double>(size))), 0, 255);
      words.push_back(word(halves / 2, halves % 2 * scifi::half_flag));
      link_hit(halves / 2);
    }
    light = light.subspan(size);
  }
}

}  // namespace

std::vector<HitLink> append_scifi_banks(std::vector<std::byte>& banks, const ScifiGeometry& geometry,
                                        std::vector<FibreLight>& fibres, bool is_recorded) {
  const int version = is_recorded ? scifi::recorded_version : scifi::bank_version;
  std::ranges::sort(
      fibres, {}, [](const FibreLight& f) { return std::tuple(f.sipm, f.centre - f.width / 2, f.particle); });
  std::vector<HitLink> links;
  std::vector<uint16_t> words;
  for (int board = 0; board < scifi::boards; ++board) {
    words.assign(2, 0);
    const int base = geometry.base[board],
              end = board + 1 < scifi::boards ? geometry.base[board + 1] : INT32_MAX;
    for (int link = 0; link < scifi::links; ++link) {
      const int sipm = is_recorded ? geometry.first_of_link[board][link] : base + 128 * link;
      if (!is_recorded && sipm >= end) break;
      read_out_sipm(std::ranges::equal_range(fibres, sipm, {}, &FibreLight::sipm), link, version, words,
                    links);
    }
    // A last word of 0 is taken for padding.
    if (words.size() % 2 == 1 || (words.size() > 2 && words.back() == 0)) words.push_back(0);
    const auto source = static_cast<uint16_t>(is_recorded ? geometry.sources[board] : board);
    append_bank(banks, {scifi::bank, static_cast<uint8_t>(version), source, std::as_bytes(std::span(words))});
  }
  return links;
}

}  // namespace sluice
