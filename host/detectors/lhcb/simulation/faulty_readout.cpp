#include "host/detectors/lhcb/simulation/faulty_readout.h"

#include <set>

#include "host/simulation/noisy_channels.h"
#include "stream/raw_event.h"

namespace sluice {
namespace {

constexpr int hits_of_noisy_source = 400;

int32_t id_of(uint32_t prefix, uint32_t channel) { return static_cast<int32_t>(prefix + channel); }

}  // namespace

void FaultyReadout::spoil(LhcbCrossing& crossing, Random& random) const {
  if (adjustments.parts.contains("velo")) spoil_velo(crossing.pixels, random);
  if (adjustments.parts.contains("ut")) spoil_ut(crossing.strips, random);
  if (adjustments.parts.contains("scifi")) spoil_scifi(crossing.fibres, random);
}

void FaultyReadout::spoil_velo(FiredPixels& pixels, Random& random) const {
  const Faulty &dead = adjustments.part("velo").dead, &noisy = adjustments.part("velo").noisy;
  for (const int32_t id : draw_noisy_channels(noisy, random)) {
    if (const int column = id >> 8 & 1023; column < velo::sensor_columns)
      pixels[id >> 18 & 255].push_back({column, id & 255, Particle::none});
  }
  for (int sensor = 0; sensor < velo::sensors; ++sensor) {
    const int source = is_recorded ? sensor / 2 : sensor;
    for (int n = noisy.has_source(source) ? hits_of_noisy_source : 0; n > 0; --n)
      pixels[sensor].push_back(
          {random.below(velo::sensor_columns), random.below(velo::sensor_rows), Particle::none});
    std::erase_if(pixels[sensor], [&](const FiredPixel& pixel) {
      return dead.has_source(source) ||
             dead.has_channel(id_of(velo::lhcb_id_prefix, sensor << 18 | pixel.column << 8 | pixel.row));
    });
  }
}

void FaultyReadout::spoil_ut(std::vector<StripCharge>& strips, Random& random) const {
  const Faulty &dead = adjustments.part("ut").dead, &noisy = adjustments.part("ut").noisy;
  const auto source_of = [&](const UtSector& sector) {
    return is_recorded ? ut::recorded_source(sector.board) : sector.board;
  };
  const std::vector<int32_t> channels = draw_noisy_channels(noisy, random);
  for (int s = 0; s < ut::sectors; ++s) {
    const UtSector& sector = geometry.ut_sectors[s];
    for (int n = noisy.has_source(source_of(sector)) ? hits_of_noisy_source / 4 : 0; n > 0; --n)
      strips.push_back({s, random.below(ut::strips), Particle::none, 1});
    for (const int32_t id : channels) {
      const int strip = id - id_of(ut::lhcb_id_prefix, sector.channel0);
      if (strip >= 0 && strip < ut::strips) strips.push_back({s, strip, Particle::none, 1});
    }
  }
  std::erase_if(strips, [&](const StripCharge& one) {
    const UtSector& sector = geometry.ut_sectors[one.sector];
    return dead.has_source(source_of(sector)) ||
           dead.has_channel(id_of(ut::lhcb_id_prefix, sector.channel0 + one.strip));
  });
}

void FaultyReadout::spoil_scifi(std::vector<FibreLight>& fibres, Random& random) const {
  const Faulty &dead = adjustments.part("scifi").dead, &noisy = adjustments.part("scifi").noisy;
  const ScifiGeometry& detector = *geometry.scifi.data;
  const bool has_links = is_recorded || !detector.has_bases;
  const auto exists = [&](int sipm) {
    return scifi::mat_of(sipm) < scifi::mats && detector.mats[scifi::mat_of(sipm)].half_pitch > 0;
  };
  std::set<int> dark;
  for (int board = 0; board < scifi::boards; ++board) {
    const int source = has_links ? detector.sources[board] : board;
    if (!dead.has_source(source) && !noisy.has_source(source)) continue;
    for (int link = 0; link < scifi::links; ++link) {
      const int sipm = has_links ? detector.first_of_link[board][link] : detector.base[board] + 128 * link;
      if (sipm < 0 || !exists(sipm) ||
          (!has_links && board + 1 < scifi::boards && sipm >= detector.base[board + 1]))
        continue;
      if (dead.has_source(source)) dark.insert(sipm);
      for (int n = hits_of_noisy_source / 20; n > 0; --n)
        fibres.push_back({sipm, random.uniform(0, 127), 1, Particle::none});
    }
  }
  for (const int32_t id : draw_noisy_channels(noisy, random)) {
    const int channel = id - id_of(scifi::lhcb_id_prefix, 0);
    if (exists(channel))
      fibres.push_back({channel / 128 * 128, static_cast<double>(channel % 128), 1, Particle::none});
  }
  std::erase_if(fibres, [&](const FibreLight& light) {
    const auto channel = static_cast<uint32_t>(std::clamp<long>(std::lround(2 * light.centre), 0, 255) / 2);
    return dark.contains(light.sipm) || dead.has_channel(id_of(scifi::lhcb_id_prefix, light.sipm + channel));
  });
}

void FaultyReadout::drop_dead_banks(std::vector<std::byte>& banks, size_t begin) const {
  if (adjustments.parts.empty()) return;
  std::vector<std::byte> sent;
  for_each_bank(Bytes(banks).subspan(begin), [&](const RawBank& bank) {
    const bool is_dead =
        bank.type == scifi::bank ? adjustments.part("scifi").dead.has_source(bank.source)
        : bank.type == ut::bank
            ? adjustments.part("ut").dead.has_source(bank.source & ut::recorded_source_bits)
            : adjustments.part("velo").dead.has_source(bank.source & velo::recorded_source_bits);
    if (!is_dead) append_bank(sent, bank);
  });
  banks.resize(begin);
  banks.insert(banks.end(), sent.begin(), sent.end());
}

void FaultyReadout::drop_links(std::vector<HitLink>& velo, std::vector<HitLink>& ut,
                               std::vector<HitLink>& scifi) const {
  const auto drop = [&](std::vector<HitLink>& links, const char* part, int32_t channel_bits) {
    const Faulty& dead = adjustments.part(part).dead;
    std::erase_if(links, [&](const HitLink& link) {
      return link.particle == Particle::none ||
             dead.has_channel(static_cast<int32_t>(link.hit) & channel_bits);
    });
  };
  if (adjustments.parts.empty()) return;
  drop(velo, "velo", velo::channel_bits);
  drop(ut, "ut", -1);
  drop(scifi, "scifi", -1);
}

}  // namespace sluice
