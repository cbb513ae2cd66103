// The host's side of the telescope: its geometry, and a reader that turns CSV into banks.
#include "telescope.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "host/detectors/detector.h"

namespace telescope {
namespace {

Geometry read_geometry(const std::filesystem::path& file) {
  std::ifstream text(file);
  if (!text) throw sluice::ConfigurationError("cannot read " + file.string() + "; see --geometry");
  try {
    const auto json = nlohmann::json::parse(text);
    const std::vector<float> z = json.at("z");
    if (z.size() > Geometry::max_planes) throw std::length_error("/z: there are too many planes");
    Geometry geometry{static_cast<int>(z.size()), json.at("pitch"), {}};
    std::ranges::copy(z, geometry.z);
    return geometry;
  } catch (const std::exception& error) {
    throw sluice::ConfigurationError(file.string() + ": " + error.what());
  }
}

// Adjacent rows with the same number are an event. One with a faulty row is handed on as damaged.
class Reader final : public sluice::EventSource {
 public:
  Reader(std::vector<std::filesystem::path> files, const sluice::TextOptions& options,
         sluice::Complaints complaints)
      : files_(std::move(files)), table_(options), complaints_(std::move(complaints)) {}

  std::optional<sluice::RawEvent> next() override {
    while (table_.at_end()) {
      if (opened_ == files_.size()) return std::nullopt;
      open(files_[opened_++]);
    }
    std::vector<Pixel> pixels;
    std::string fault;
    std::optional<int64_t> number;
    for (; !table_.at_end(); table_.advance()) {
      try {
        const int64_t own = table_.integer(columns_[0], 0, INT64_MAX);
        if (own != number.value_or(own)) break;
        number = own;
        table_.expect_whole_row();
        if (pixels.size() == max_pixels) throw sluice::MalformedLine("the event has too many pixels");
        const auto whole = [&](int c) { return static_cast<int32_t>(table_.integer(columns_[c], 0, 65535)); };
        pixels.push_back({whole(1), whole(2), whole(3)});
      } catch (const sluice::MalformedLine& error) {
        if (fault.empty()) fault = table_.located(error.what());
      }
    }
    if (table_.at_end() && !table_.fault().empty()) fault = table_.located(table_.fault());
    if (!fault.empty()) {
      complaints_.damage(fault);
      return sluice::RawEvent{.banks = {}, .damage = sluice::Damage::framing};
    }
    banks_.clear();
    sluice::append_bank_array(banks_, pixel_bank, bank_version, pixels);
    return sluice::RawEvent{.banks = banks_, .number = number};
  }

 private:
  void open(const std::filesystem::path& file) {
    constexpr std::string_view names[]{"event", "plane", "column", "row"};
    table_.open(file, names);
    if (table_.at_end() && !table_.fault().empty())
      throw sluice::ConfigurationError(file.string() + ": " + table_.fault());
    try {
      for (size_t c = 0; c < columns_.size(); ++c) columns_[c] = table_.require({names[c]});
    } catch (const sluice::MalformedLine& error) {
      throw sluice::ConfigurationError(table_.located_in_header(error.what()));
    }
  }

  std::vector<std::filesystem::path> files_;
  size_t opened_ = 0;
  sluice::CsvTable table_;
  sluice::Complaints complaints_;
  std::array<size_t, 4> columns_{};
  std::vector<std::byte> banks_;
};

class Telescope final : public sluice::Detector {
 public:
  explicit Telescope(const std::filesystem::path& folder)
      : geometry_(read_geometry(folder / "telescope.json")) {}

  [[nodiscard]] sluice::Conditions conditions() const override {
    sluice::Conditions conditions;
    conditions.set(geometry_);
    conditions.cabling.needs = {{{pixel_bank}}};  // an event without it is flagged
    return conditions;
  }

  [[nodiscard]] std::unique_ptr<sluice::EventSource> read(
      const std::vector<std::filesystem::path>& files, const sluice::Complaints& complaints) const override {
    if (sluice::are_all_mdf(files, "CSV")) return Detector::read(files, complaints);
    return std::make_unique<Reader>(files, text_options(complaints), complaints);
  }

 private:
  Geometry geometry_;
};

SLUICE_DETECTOR(
    telescope, .make = [](const auto& folder) { return std::make_unique<Telescope>(folder); },
    .banks = {{pixel_bank, "telescope pixels"}}, .reads_csv = true);

}  // namespace
}  // namespace telescope
