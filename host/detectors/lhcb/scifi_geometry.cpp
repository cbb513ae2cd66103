// The SciFi's mats and their cabling, from its file or from design dimensions.
#include <cmath>
#include <numeric>

#include "device/common/bank_versions.h"
#include "host/detectors/lhcb/geometry_file.h"
#include "host/detectors/lhcb/geometry_parts.h"

namespace sluice {
namespace {

constexpr int mats_per_layer = scifi::mats / scifi::layers,
              last_channel = scifi::first_channel + 512 * scifi::mats - 1;

void read_scifi_links(GeometryFile& file, ScifiGeometry& geometry) {
  constexpr int unconnected = 14336;
  const auto sources = file.read<scifi::boards>("a bank's source", 0, 65535);
  const auto first =
      file.read<size_t{scifi::boards} * scifi::links>("a link's first channel", 0, last_channel);
  std::array<size_t, scifi::boards> rows{};
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, {}, [&](size_t row) { return sources[row]; });
  for (size_t board = 0; board < rows.size(); ++board) {
    const size_t row = rows[board];
    if (board > 0 && sources[row] == geometry.sources[board - 1])
      file.refuse(sources.offset(row), fmt::format("source {} comes twice", sources[row]));
    geometry.sources[board] = sources[row];
    for (size_t link = 0; link < scifi::links; ++link) {
      const int channel = first[row * scifi::links + link];
      geometry.first_of_link[board][link] = channel == unconnected ? -1 : channel;
    }
  }
  geometry.has_links = true;
}

void read_scifi_mats(GeometryFile& file, ScifiGeometry& geometry) {
  file.expect("the number of mats", scifi::mats);
  const auto read = [&](const char* what, float low, float high) {
    return file.read<scifi::mats>(what, low, high);
  };
  const auto mx = read("a mat's x", -4000, 4000), my = read("a mat's y", -500, 500),
             mz = read("a mat's z", 0, 10000);
  const auto ux = read("a mat's direction", -1.001F, 1.001F), uy = read("a mat's direction", -0.2F, 0.2F),
             uz = read("a mat's direction", -0.1F, 0.1F);
  const auto u0 = read("a mat's first fibre", -100, 100), half_pitch = read("half a channel's width", 0, 1);
  const auto gap = read("a photodetector's gap", 0, 10), sipm_pitch = read("a photodetector's width", 0, 100);
  const auto dxdy = read("a mat's tilt", -0.2F, 0.2F), dzdy = read("a mat's lean", -0.1F, 0.1F);
  const auto length = read("a fibre's length", -3000, 3000);

  for (int layer = 0; layer < scifi::layers; ++layer) {
    const size_t first = static_cast<size_t>(layer) * mats_per_layer;
    double z = 0, tilt = 0, lean = 0, mats = 0;
    for (size_t m = first; m < first + mats_per_layer; ++m) {
      if (half_pitch[m] == 0) continue;
      const double y = my[m] + double{uy[m]} * u0[m];
      const ScifiGeometry::Mat& mat =
          geometry.mats[m] = {static_cast<float>(mx[m] + double{ux[m]} * u0[m] - dxdy[m] * y),
                              ux[m] - dxdy[m] * uy[m],
                              static_cast<float>(mz[m] + double{uz[m]} * u0[m] - dzdy[m] * y),
                              uz[m] - dzdy[m] * uy[m],
                              static_cast<float>(y),
                              uy[m],
                              half_pitch[m],
                              gap[m],
                              sipm_pitch[m],
                              length[m]};
      if (std::abs(mat.xu) < 0.9F ||
          std::max(std::abs(mat.x0), std::abs(mat.x0 + mat.xu * mat.u(511, 1))) > scifi::half_width)
        file.refuse(mx.offset(m), fmt::format("mat {} does not lie across the beam, within {} mm of it", m,
                                              scifi::half_width));
      z += mat.z0, tilt += dxdy[m], lean += dzdy[m], ++mats;
    }
    // The search counts on the order of the layers and on their tilts, and the magnet's constants on their
    // place.
    const double nominal_z = 7826 + 683.5 * std::floor(layer / 4.) + 70 * (layer % 4);
    if (!(std::abs(z / mats - nominal_z) < 30))
      file.refuse(mz.offset(first), fmt::format("layer {} is not within 30 mm of z = {}", layer, nominal_z));
    if (scifi::is_stereo(layer) ? std::abs(tilt / mats) < 0.05 : std::abs(tilt / mats) > 0.001)
      file.refuse(dxdy.offset(first), fmt::format("layer {} has the wrong tilt", layer));
    geometry.z[layer] = static_cast<float>(z / mats);
    geometry.dxdy[layer] = static_cast<float>(tilt / mats);
    geometry.dzdy += static_cast<float>(lean / mats / scifi::layers);
  }
}

}  // namespace

void read_scifi(const std::filesystem::path& folder, ScifiGeometry& geometry) {
  GeometryFile file(folder / "scifi_geometry.bin", 81064, 104104);
  for (const int count : {3, 4, scifi::layers, 4, 48})
    file.expect("a number of stations, layers or quarters", count);
  file.read<48>("a quarter's modules", 1, 8);
  file.expect("the number of mats in a module", 4);
  file.read_one("the number of mats in use", 1, scifi::mats);
  file.expect("the number of banks", scifi::boards);
  if (file.read_one("the version", 0, 1) == 1) {
    read_scifi_links(file, geometry);
  } else {
    std::ranges::copy(file.read<scifi::boards>("a bank's first channel", scifi::first_channel, last_channel),
                      geometry.base);
    geometry.has_bases = true;
  }
  read_scifi_mats(file, geometry);
  file.expect_end();
}

// In each quarter the mats count outwards, four to a module, and five boards share their photodetectors.
void make_nominal_scifi(ScifiGeometry& geometry) {
  constexpr float mat_width = 130.8F, module_width = 530, tilt = 0.087489F, top = 2425, hole = 116;
  constexpr int boards_per_quarter = 5;
  geometry.has_bases = geometry.has_links = true;
  geometry.dzdy = 0.003601F;
  for (int quarter = 0; quarter < 4 * scifi::layers; ++quarter) {
    const int layer = quarter / 4, station = layer / 4, mats = station < 2 ? 20 : 24;
    geometry.z[layer] =
        std::array{7826.1F, 8508.1F, 9193.1F}[station] + 69.9F * static_cast<float>(layer % 4);
    geometry.dxdy[layer] = std::array{0.F, tilt, -tilt, 0.F}[layer % 4];
    const float outwards = quarter % 2 == 0 ? -1 : 1, upwards = quarter % 4 < 2 ? -1 : 1;
    for (int m = 0; m < mats; ++m) {
      const int module = m / 4;
      const float x =
          3.6F + mat_width * static_cast<float>(m % 4) + module_width * static_cast<float>(module);
      const float y = m == 0 ? hole : 1.5F;
      geometry.mats[32 * quarter + m] = {
          outwards * x, outwards, geometry.z[layer],  0, upwards * y, 0, 0.125F,
          0.22F,        32.7F,    upwards * (top - y)};
    }
    const int links = (4 * mats + boards_per_quarter - 1) / boards_per_quarter;
    for (int b = 0; b < boards_per_quarter; ++b) {
      const int board = boards_per_quarter * quarter + b;
      geometry.base[board] = scifi::first_channel + (quarter << 14) + 128 * links * b;
      geometry.sources[board] = (7 + 2 * board / scifi::boards) << system_shift | (board + 1);
      for (int link = 0; link < scifi::links; ++link)
        geometry.first_of_link[board][link] =
            link < links && links * b + link < 4 * mats ? geometry.base[board] + 128 * link : -1;
    }
  }
}

}  // namespace sluice
