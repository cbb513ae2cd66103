#include "host/detectors/lhcb/simulation/velo_response.h"

#include <algorithm>
#include <cmath>

namespace sluice {
namespace {

constexpr double pixel_thickness = 0.2;
constexpr double sensor_width = velo::sensor_rows * double{velo::pixel_size};
constexpr double electrons_per_mm = 80000;
constexpr double charge_spread = 0.2;     // of its logarithm
constexpr double pixel_threshold = 1000;  // electrons
constexpr double cloud_width = 0.1;       // in pixels, after diffusion
constexpr double pixel_efficiency = 0.9995;
constexpr double knock_on_chance = 0.014;  // per sensor thickness
// Limits the trail of a particle that skims along a sensor.
constexpr double min_cos_incidence = 0.03;

struct Sharing {
  int first;     // the lower of two neighbouring pixels
  double share;  // the upper one's
};

// For charge spread over `width`, which is less than a pixel.
Sharing share_between_pixels(double position, double width) {
  const double border = std::floor(position + 0.5);
  return {static_cast<int>(border) - 1, std::clamp(0.5 + (position - border) / width, 0.0, 1.0)};
}

}  // namespace

VeloResponse::VeloResponse(const LhcbGeometry& geometry) {
  column_edges_[0] = geometry.column_x[0] - geometry.column_pitch[0] / 2;
  for (int column = 0; column < velo::sensor_columns; ++column) {
    column_edges_[column + 1] = geometry.column_x[column] + geometry.column_pitch[column] / 2;
  }
  for (int sensor = 0; sensor < velo::sensors; ++sensor) {
    const auto& [r, t] = geometry.velo_sensors[sensor];
    Frame& frame = frames_[sensor];
    frame = {{t[0], t[1], t[2]}, {r[0], r[3], r[6]}, {r[1], r[4], r[7]}, {r[2], r[5], r[8]}};
    for (const double x : {column_edges_.front(), column_edges_.back()}) {
      for (const double y : {0.0, sensor_width}) {
        const Vector3 corner = frame.corner + x * frame.along_columns + y * frame.along_rows;
        Outline& box = outlines_[sensor / 4];
        box = {std::min(box.min_x, corner.x), std::max(box.max_x, corner.x), std::min(box.min_y, corner.y),
               std::max(box.max_y, corner.y)};
      }
    }
  }
}

int VeloResponse::cross_module(int module, const Flight& flight, Random& random, FiredPixels& pixels) {
  int crossed = 0;
  for (int sensor = 4 * module; sensor < 4 * module + 4; ++sensor) {
    const Frame& frame = frames_[sensor];
    const double cos_incidence = dot(flight.direction, frame.normal);
    if (std::abs(cos_incidence) < min_cos_incidence) continue;
    const Vector3 offset = flight.position - frame.corner;
    const Vector3 point = offset - (dot(offset, frame.normal) / cos_incidence) * flight.direction;
    const double y = dot(point, frame.along_rows);
    if (!(y > 0 && y < sensor_width)) continue;
    const double x = dot(point, frame.along_columns);
    if (!(x > column_edges_.front() && x < column_edges_.back())) continue;
    ++crossed;
    if (flight.charge == 0 || !random.chance(pixel_efficiency)) continue;

    const double path = pixel_thickness / std::abs(cos_incidence);
    const double dx = path / 2 * dot(flight.direction, frame.along_columns);
    const double dy = path / 2 * dot(flight.direction, frame.along_rows);
    const Vector3 entry{column_at(x - dx), (y - dy) / velo::pixel_size};
    const Vector3 exit{column_at(x + dx), (y + dy) / velo::pixel_size};
    deposits_.clear();
    share_charge(entry, exit,
                 electrons_per_mm * path / flight.beta_squared() * std::exp(random.normal(0, charge_spread)));
    if (random.chance(knock_on_chance * path / pixel_thickness)) add_knock_on_trail(exit, random);
    for (const Deposit& pixel : deposits_) {
      if (pixel.charge > pixel_threshold) pixels[sensor].push_back({pixel.column, pixel.row, flight.index});
    }
  }
  return crossed;
}

// In columns from the sensor's edge, with the fraction.
double VeloResponse::column_at(double local_x) const {
  auto column = static_cast<int>(
      std::clamp(local_x / column_edges_.back() * velo::sensor_columns, 0.0, velo::sensor_columns - 1.0));
  while (column > 0 && local_x < column_edges_[column]) --column;
  while (column < velo::sensor_columns - 1 && local_x >= column_edges_[column + 1]) ++column;
  const double width = column_edges_[column + 1] - column_edges_[column];
  return column + (width > 0 ? std::clamp((local_x - column_edges_[column]) / width, -1.0, 2.0) : 0);
}

// Spreads the charge evenly along a path, given in pixels.
void VeloResponse::share_charge(const Vector3& entry, const Vector3& exit, double charge) {
  const int slices = 1 + static_cast<int>(norm(exit - entry) / (1 - cloud_width));
  const Vector3 step = (1.0 / slices) * (exit - entry);
  for (int slice = 0; slice < slices; ++slice) {
    const Vector3 point = entry + (slice + 0.5) * step;
    const Sharing column = share_between_pixels(point.x, cloud_width + std::abs(step.x));
    const Sharing row = share_between_pixels(point.y, cloud_width + std::abs(step.y));
    for (const int i : {0, 1}) {
      for (const int j : {0, 1}) {
        const double share =
            (i == 1 ? column.share : 1 - column.share) * (j == 1 ? row.share : 1 - row.share);
        if (share > 0) deposit(column.first + i, row.first + j, share * charge / slices);
      }
    }
  }
}

// An electron too soft to leave the sensor wanders through it and pulls the cluster aside.
void VeloResponse::add_knock_on_trail(Vector3 start, Random& random) {
  constexpr double max_pixels = 30, turn_per_pixel = 0.5;
  const auto length = static_cast<int>(std::min(1 / random.uniform(), max_pixels));
  double heading = random.azimuth();
  for (int step = 0; step < length; ++step) {
    start = start + Vector3{std::cos(heading), std::sin(heading)};
    deposit(static_cast<int>(std::floor(start.x)), static_cast<int>(std::floor(start.y)),
            2 * pixel_threshold);
    heading += random.normal(0, turn_per_pixel);
  }
}

void VeloResponse::deposit(int column, int row, double charge) {
  if (column < 0 || column >= velo::sensor_columns || row < 0 || row >= velo::sensor_rows) return;
  const auto found = std::find_if(deposits_.rbegin(), deposits_.rend(),
                                  [&](const Deposit& d) { return d.column == column && d.row == row; });
  if (found == deposits_.rend()) {
    deposits_.push_back({column, row, charge});
  } else {
    found->charge += charge;
  }
}

}  // namespace sluice
