// In the plane of r and z, a cylinder is a line along z and a disc is one along r.
#include <algorithm>

#include "host/detectors/barrel/describe/patches.h"

namespace sluice::hough {
namespace {

// Counts the points of any rectangle at once.
class PointCounts {
 public:
  PointCounts(const std::vector<Vector3>& points, const Patch& all)
      : all_(all), sums_(size_t{size + 1} * (size + 1)) {
    for (const Vector3& point : points) ++at(row_of(point) + 1, column_of(point) + 1);
    for (int row = 1; row <= size; ++row) {
      for (int column = 1; column <= size; ++column)
        at(row, column) += at(row - 1, column) + at(row, column - 1) - at(row - 1, column - 1);
    }
  }

  // Whether it has more neighbours along z than along r, within a reach at which it has enough to tell.
  [[nodiscard]] bool is_on_cylinder(const Vector3& point) {
    constexpr int half_width = 2, enough = 40;
    const int row = row_of(point), column = column_of(point);
    for (int reach = 16;; reach *= 2) {
      const int along_z = count(row, half_width, column, reach),
                along_r = count(row, reach, column, half_width);
      if (std::abs(along_z - along_r) >= enough || reach >= size) return along_z > along_r;
    }
  }

 private:
  static constexpr int size = 1024;

  static int cell(double value, const Interval& all) {
    return std::min(static_cast<int>((value - all.low) / (all.length() + 1e-9) * size), size - 1);
  }
  [[nodiscard]] int row_of(const Vector3& point) const { return cell(radius_of(point), all_.r); }
  [[nodiscard]] int column_of(const Vector3& point) const { return cell(point.z, all_.z); }
  int& at(int row, int column) { return sums_[row * (size + 1) + column]; }
  int count(int row, int rows, int column, int columns) {
    const int top = std::min(row + rows + 1, size), bottom = std::max(row - rows, 0);
    const int right = std::min(column + columns + 1, size), left = std::max(column - columns, 0);
    return at(top, right) - at(bottom, right) - at(top, left) + at(bottom, left);
  }

  Patch all_;
  std::vector<int> sums_;
};

// Sorts them by a coordinate, and cuts them wherever that leaves a gap.
template <class Coordinate>
std::vector<std::span<Vector3>> runs_of(std::span<Vector3> points, double gap, Coordinate coordinate) {
  std::ranges::sort(points, {}, coordinate);
  std::vector<std::span<Vector3>> runs;
  for (size_t first = 0, end = 1; first < points.size(); ++end) {
    if (end < points.size() && coordinate(points[end]) - coordinate(points[end - 1]) <= gap) continue;
    runs.push_back(points.subspan(first, end - first));
    first = end;
  }
  return runs;
}

Patch patch_of(std::span<const Vector3> points) {
  Patch patch;
  for (const Vector3& point : points) patch.add(point);
  return patch;
}

// Strays that happen to lie together make no surface.
void drop_sparse(std::vector<Patch>& patches) {
  if (patches.empty()) return;
  const size_t most = std::ranges::max(patches, {}, &Patch::points).points;
  std::erase_if(patches, [&](const Patch& patch) { return 30 * patch.points < most; });
}

// A telescope's hits have their plane's very z, however near the next one is. None if these do not.
std::vector<Patch> exact_planes(std::vector<Vector3> points) {
  std::vector<Patch> planes;
  for (const auto run : runs_of(points, 1e-3, [](const Vector3& point) { return point.z; })) {
    if (run.size() > 1) planes.push_back(patch_of(run));
  }
  drop_sparse(planes);
  size_t held = 0;
  for (const Patch& plane : planes) held += plane.points;
  if (planes.size() > Tracker::max_surfaces || 10 * held < 9 * points.size()) planes.clear();
  return planes;
}

}  // namespace

std::vector<Patch> group_points(const std::vector<Vector3>& points) {
  if (std::vector<Patch> planes = exact_planes(points); !planes.empty()) return planes;
  const Patch all = patch_of(points);
  PointCounts counts(points, all);
  std::vector<Vector3> round, flat;
  for (const Vector3& point : points) (counts.is_on_cylinder(point) ? round : flat).push_back(point);

  // A few hits that seem to be of the other kind, or are on no surface, make none.
  const size_t least = 2 + points.size() / 2000;
  std::vector<Patch> patches;
  std::vector<Vector3> left;
  const auto add = [&](std::span<const Vector3> some, bool is_cylinder) {
    if (some.size() >= least) {
      if (const Patch patch = patch_without_strays(some); patch.is_cylinder() == is_cylinder)
        return patches.push_back(patch);
    }
    left.insert(left.end(), some.begin(), some.end());
  };
  for (const auto run : runs_of(flat, 0.003 * all.z.length(), [](const Vector3& point) { return point.z; })) {
    // Among few hits, a gap may be chance.
    const double gap = patch_of(run).r.length() * (0.05 + 30. / static_cast<double>(run.size()));
    for (const auto ring : round.size() < least ? std::vector{run} : runs_of(run, gap, radius_of))
      add(ring, false);
  }
  // A disc's hits at the radius of a busy cylinder may have been taken for that one's.
  const auto joins = [&](const Vector3& point) {
    const auto within = [](double value, const Interval& extent) {
      return std::abs(value - extent.middle()) <= 0.55 * extent.length() + 1e-2;
    };
    const auto near = std::ranges::find_if(patches, [&](const Patch& patch) {
      return within(radius_of(point), patch.r) && within(point.z, patch.z);
    });
    if (near != patches.end()) near->add(point);
    return near != patches.end();
  };
  std::erase_if(round, joins);
  for (const auto run : runs_of(round, 0.006 * all.r.high, radius_of)) add(run, true);
  drop_sparse(patches);
  std::erase_if(left, joins);
  return patches;
}

}  // namespace sluice::hough
