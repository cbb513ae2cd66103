#include "test/support/events.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/detectors/lhcb/nominal_geometry.h"
#include "host/detectors/lhcb/simulation/fringe_field.h"
#include "host/io/mdf/event_files.h"
#include "host/io/mdf/mdf_writer.h"

namespace sluice::test {
namespace {

template <class Word>
void add_banks(std::vector<OwnedBank>& banks, int type, int version,
               const std::map<int, std::vector<Word>>& sources) {
  for (const auto& [source, words] : sources) {
    std::vector<std::byte> payload = bytes_of<uint32_t>({static_cast<uint32_t>(words.size())});
    std::ranges::copy(bytes_of(words), std::back_inserter(payload));
    banks.push_back({type, version, source, payload});
  }
}

int in_quarters(double position) { return static_cast<int>(std::lround(4 * position)); }

}  // namespace

const LhcbGeometry& nominal_geometry() {
  static const LhcbGeometry geometry = nominal_lhcb();
  return geometry;
}

Events drain(EventSource&& source) {
  Events events;
  while (const auto event = source.next()) events.emplace_back(event->banks.begin(), event->banks.end());
  return events;
}

Events simulated(const LhcbSimulationOptions& options) {
  return drain(LhcbSimulation(nominal_geometry(), options));
}

Events read_events(const std::filesystem::path& file) {
  return drain(EventFiles({file}, [](const std::string& damage) { throw std::runtime_error(damage); }));
}

void write_events(const std::filesystem::path& file, const Events& events) {
  MdfWriter writer(file);
  for (const Event& event : events) writer.write({event});
  writer.close();
}

std::vector<OwnedBank> split(const Event& event) {
  std::vector<OwnedBank> banks;
  for_each_bank(event, [&](const RawBank& bank) {
    banks.push_back({bank.type, bank.version, bank.source, {bank.payload.begin(), bank.payload.end()}});
  });
  return banks;
}

Event join(const std::vector<OwnedBank>& banks) {
  Event event;
  for (const OwnedBank& bank : banks) {
    append_bank(event, {static_cast<uint8_t>(bank.type), static_cast<uint8_t>(bank.version),
                        static_cast<uint16_t>(bank.source), bank.payload});
  }
  return event;
}

Path straight(Vector3 origin, double tx, double ty, bool backward) {
  return [=](double z) -> std::optional<Vector3> {
    if ((z < origin.z) != backward) return std::nullopt;
    return Vector3{origin.x + tx * (z - origin.z), origin.y + ty * (z - origin.z), z};
  };
}

Path bent(Vector3 origin, double tx, double ty, double qop) {
  // The equations of motion in z, in steps of 1 mm.
  std::vector<Vector3> points{origin};
  while (points.back().z < 2700 && std::abs(tx) < 2) {
    const Vector3 at = points.back();
    const Vector3 b = fringe_field(at);
    const double kick =
        nominal_geometry().polarity * qop * kick_per_tesla_mm * std::sqrt(1 + tx * tx + ty * ty);
    const double dtx = kick * (ty * b.z - (1 + tx * tx) * b.y);
    ty -= kick * tx * (ty * b.y + b.z);
    tx += dtx;
    points.push_back({at.x + tx, at.y + ty, at.z + 1});
  }
  return [points](double z) -> std::optional<Vector3> {
    if (z < points.front().z || z >= points.back().z) return std::nullopt;
    const auto i = static_cast<size_t>(z - points.front().z);
    const double share = z - points[i].z;
    return Vector3{std::lerp(points[i].x, points[i + 1].x, share),
                   std::lerp(points[i].y, points[i + 1].y, share), z};
  };
}

uint32_t Readout::add_cluster(int sensor, int column_quarters, int row_quarters) {
  // The flag keeps a cluster at the sensor's corner from being a filler word.
  retina[sensor].push_back(1 << 22 | column_quarters << 10 | row_quarters);
  return velo::lhcb_id_prefix | (column_quarters % 4 != 0 ? 1 << 27 : 0) |
         (row_quarters % 4 != 0 ? 1 << 26 : 0) | sensor << 18 | column_quarters / 4 << 8 | row_quarters / 4;
}

uint32_t Readout::add_strip(const UtSector& sector, int quarters) {
  ut[sector.board].push_back(sector.slot << 11 | quarters);
  return ut::lhcb_id_prefix + sector.channel0 + quarters / 4;
}

void Readout::add_super_pixel(int sensor, int column, int row, int fired) {
  pixels[sensor].push_back(column << 14 | row << 8 | fired);
}

Ids Readout::cross_velo(const Path& path, bool overlaps) {
  const LhcbGeometry& geometry = nominal_geometry();
  Ids ids;
  std::set<int> pairs;
  for (int sensor = 0; sensor < velo::sensors; ++sensor) {
    const auto& [r, t] = geometry.velo_sensors[sensor];
    const std::optional<Vector3> point = path(t[2]);
    if (!point) continue;
    const double x = r[0] * (point->x - t[0]) + r[3] * (point->y - t[1]);
    const double y = r[1] * (point->x - t[0]) + r[4] * (point->y - t[1]);
    const auto column = std::ranges::upper_bound(geometry.column_x, x) - geometry.column_x.begin() - 1;
    if (column < 0) continue;
    const int columns = in_quarters(static_cast<double>(column) +
                                    (x - geometry.column_x[column]) / geometry.column_pitch[column]);
    const int rows = in_quarters(y / velo::pixel_size - 0.5);
    if (columns >= 4 * velo::sensor_columns || rows < 0 || rows >= 4 * velo::sensor_rows) continue;
    if (pairs.insert(sensor / 8).second || overlaps) ids.push_back(add_cluster(sensor, columns, rows));
  }
  std::ranges::sort(ids);
  return ids;
}

Ids Readout::cross_ut(const Path& path, int dead_layer) {
  Ids ids;
  std::set<int> layers{dead_layer};
  for (const UtSector& sector : nominal_geometry().ut_sectors) {
    const std::optional<Vector3> point = path(sector.z0);
    if (!point) continue;
    const double strip = (point->x - ut_dxdy[sector.layer] * point->y - sector.x0) / sector.sx;
    const double along = (point->y - sector.y0 - strip * sector.sy) / sector.dy;
    if (strip < 0 || strip > ut::strips - 1 || along < 0 || along > 1) continue;
    if (layers.insert(sector.layer).second) ids.push_back(add_strip(sector, in_quarters(strip)));
  }
  std::ranges::sort(ids);
  return ids;
}

Event Readout::event() const {
  std::vector<OwnedBank> banks;
  add_banks(banks, velo::retina_bank, velo::retina_version, retina);
  add_banks(banks, velo::pixel_bank, velo::pixel_version, pixels);
  add_banks(banks, ut::bank, ut::bank_version, ut);
  return join(banks);
}

}  // namespace sluice::test
