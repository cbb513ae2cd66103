#include "host/detectors/calorimeter/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "device/clue/readout.h"
#include "host/io/muted.h"
#include "host/io/text/text_lines.h"

namespace sluice {
namespace {

constexpr auto calorimeter_columns = std::to_array<std::string_view>(
    {"event", "event_id", "layer",  "layer_id", "x",   "y",           "z",      "x0",
     "x1",    "x2",       "x3",     "x4",       "x5",  "x6",          "x7",     "x8",
     "x9",    "weight",   "energy", "eta",      "phi", "r_over_absz", "radius", "isSilicon"});

constexpr size_t bank_array_bytes(size_t rows, size_t row_bytes, size_t rows_per_bank) {
  return rows * row_bytes + (rows / rows_per_bank + 1) * sizeof(BankHeader);
}

constexpr size_t max_more_coordinates =
    size_t{calorimeter::max_points} * calorimeter::coordinates_per_point + 1;
constexpr size_t max_calorimeter_bytes =
    std::max(bank_array_bytes(calorimeter::max_points, sizeof(calorimeter::Hit), calorimeter::hits_per_bank) +
                 bank_array_bytes(max_more_coordinates, sizeof(float), calorimeter::coordinates_per_bank),
             bank_array_bytes(calorimeter::max_layer_clusters, sizeof(calorimeter::LayerCluster),
                              calorimeter::layer_clusters_per_bank));

}  // namespace

CalorimeterCsv::CalorimeterCsv(std::vector<std::filesystem::path> paths,
                               std::function<void(const std::string&)> on_damage, bool converts_hits,
                               const TextOptions& options)
    : paths_(std::move(paths)),
      on_damage_(std::move(on_damage)),
      converts_hits_(converts_hits),
      table_(options),
      banks_(max_calorimeter_bytes) {}

std::optional<RawEvent> CalorimeterCsv::next() {
  RawEvent damaged{.banks = {}, .damage = Damage::framing};
  for (; file_ < paths_.size(); ++file_, file_open_ = false) {
    if (!file_open_ && !open_file()) {
      ++file_;
      return damaged;
    }
    file_open_ = true;
    if (table_.at_end()) continue;
    if (read_event()) {
      append_coordinates();
      return RawEvent{.banks = banks_.bytes().first(bytes_), .number = number_};
    }
    damaged.suspects = std::exchange(suspects_, 0);
    return damaged;
  }
  return std::nullopt;
}

bool CalorimeterCsv::skip() {
  const Muted muted(on_damage_);
  return next().has_value();
}

double CalorimeterCsv::progress() const {
  return paths_.progress(file_, file_open_ ? table_.stored_offset() : 0);
}

std::string CalorimeterCsv::place() const {
  return fmt::format("{}: lines {} to {}", paths_[file_].string(), first_line_, last_line_);
}

// False if the header is at fault. The whole file is then one damaged event.
bool CalorimeterCsv::open_file() {
  table_.open(paths_[file_], calorimeter_columns);
  numbers_seen_.clear();
  events_of_file_ = 0;
  after_stray_row_ = false;
  if (table_.at_end() && !table_.fault().empty()) {
    on_damage_(fmt::format("{}: {}", paths_[file_].string(), table_.fault()));
    return true;
  }
  try {
    if (table_.has_header() || !table_.at_end()) find_columns();
    return true;
  } catch (const MalformedLine& error) {
    on_damage_(table_.located_in_header(error.what()));
    return false;
  }
}

void CalorimeterCsv::find_columns() {
  if (!table_.has_header()) table_.assume_header({"x", "y", "layer", "weight"});
  columns_.event = table_.find_or_rule_out("event");
  columns_.run = table_.find({"run"});
  columns_.x = table_.require({"x", "x0"});
  columns_.more.clear();
  const bool is_line = !converts_hits_ && table_.find({"x0"}) && !table_.find({"y", "x1"});
  columns_.y = is_line ? columns_.x : table_.require({"y", "x1"});
  columns_.dimensions = is_line ? 1 : 2;
  // Hits often carry eta and phi too.
  columns_.layer_clusters = table_.find({"r_over_absz"}) ||
                            (table_.find({"eta"}) && table_.find({"phi"}) && table_.find({"isSilicon"}));
  if (columns_.layer_clusters || converts_hits_) {
    for (const size_t column : {columns_.x, columns_.y}) table_.in_unit("cm", column);
  } else {
    table_.in_unit_of(columns_.x, columns_.y);
  }
  if (!columns_.layer_clusters) return find_hit_columns();
  columns_.z = table_.in_unit("cm", table_.require({"z"}));
  columns_.eta = table_.require({"eta"});
  columns_.phi = table_.in_unit("rad", table_.require({"phi"}));
  columns_.r_over_absz = table_.require({"r_over_absz"});
  columns_.radius = table_.in_unit("cm", table_.require({"radius"}));
  columns_.layer = table_.require({"layer", "layer_id"});
  columns_.weight = table_.in_unit("GeV", table_.require({"energy", "weight"}));
  columns_.is_silicon = table_.require({"isSilicon"});
}

void CalorimeterCsv::find_hit_columns() {
  columns_.layer = table_.find_or_rule_out("layer");
  for (int d = 2; d <= calorimeter::max_dimensions; ++d) {
    const std::string name = fmt::format("x{}", d);
    // Beside a layer, z only says where that is.
    const auto column = d == 2 && !columns_.layer ? table_.find({name, "z"}) : table_.find({name});
    if (!column) continue;
    if (converts_hits_)
      throw MalformedLine(
          "the points have more than two coordinates, but this sequence takes only x and y in layers");
    if (d == calorimeter::max_dimensions)
      throw MalformedLine("column x10 is one too many: points have x0 to x9 at most");
    if (d != columns_.dimensions)
      throw MalformedLine(fmt::format("there is a column {}, but no x{}", name, columns_.dimensions));
    table_.in_unit_of(columns_.x, *column);
    columns_.more.push_back(*column);
    ++columns_.dimensions;
  }
  // Any other column might be the weights under another name.
  const std::array optional{columns_.event, columns_.run, columns_.layer};
  const auto known = columns_.dimensions + std::ranges::count_if(optional, &std::optional<size_t>::has_value);
  columns_.weight = !converts_hits_ && std::cmp_equal(known, table_.column_count())
                        ? table_.find({"weight", "energy"})
                        : table_.require({"weight", "energy"});
  if (converts_hits_ && columns_.weight) table_.in_unit("GeV", *columns_.weight);
}

// After a fault, the rest of the event is only searched for its end.
bool CalorimeterCsv::read_event() {
  rows_ = bytes_ = 0;
  coordinates_.assign(1, static_cast<float>(columns_.dimensions));
  is_plain_ = columns_.dimensions == 2;
  number_.reset();
  first_line_ = table_.line();
  ++events_of_file_;
  bool sound = true;
  for (std::optional<int64_t> event; !table_.at_end(); table_.advance()) {
    try {
      if (columns_.run && table_.field(*columns_.run) != run_) {
        if (table_.line() != first_line_) return sound;
        run_ = table_.field(*columns_.run);
        numbers_seen_.clear();
      }
      if (columns_.event) {
        const bool in_doubt = std::exchange(after_stray_row_, true);
        const int64_t number = table_.integer(*columns_.event, INT64_MIN, INT64_MAX);
        if (event && number != *event) {
          after_stray_row_ = in_doubt;
          return sound;
        }
        after_stray_row_ = false;
        if (!std::exchange(event, number)) {
          number_ = static_cast<uint64_t>(number);
          claim_event_number(number);
          if (in_doubt) throw MalformedLine("the row before has no event number, and may be of this event");
        }
      }
      last_line_ = table_.line();
      if (sound) add_row();
    } catch (const MalformedLine& error) {
      if (std::exchange(sound, false)) on_damage_(table_.located(error.what()));
    }
  }
  if (table_.fault().empty()) return sound;
  suspects_ = table_.gave_corrupt_lines() ? events_of_file_ - 1 : 0;
  on_damage_(table_.located(table_.fault() + suspects_note(suspects_)));
  return false;
}

void CalorimeterCsv::claim_event_number(int64_t number) {
  if (const auto after = numbers_seen_.upper_bound(number); after != numbers_seen_.begin()) {
    int64_t& last = std::prev(after)->second;
    if (number <= last) {
      throw MalformedLine(fmt::format(
          "event {} returns after another one; the rows of an event must be adjacent, so sort by event",
          number));
    }
    if (number - 1 == last) {
      last = number;
      return;
    }
  }
  numbers_seen_.emplace(number, number);
}

// The last bank grows in place, so that an event is never held twice.
template <class Row>
void CalorimeterCsv::append(const Row& row, uint8_t type, size_t rows_per_bank, size_t max_rows) {
  static_assert(sizeof(Row) % 4 == 0, "banks would need padding");
  if (rows_ == max_rows) throw MalformedLine(fmt::format("the event has more than {} rows", max_rows));
  if (rows_ % rows_per_bank == 0) bank_start_ = std::exchange(bytes_, bytes_ + sizeof(BankHeader));
  std::memcpy(&banks_.bytes()[bytes_], &row, sizeof row);
  bytes_ += sizeof row;
  const BankHeader header{BankHeader::expected_magic, static_cast<uint16_t>(bytes_ - bank_start_), type,
                          calorimeter::bank_version, static_cast<uint16_t>(rows_++ / rows_per_bank)};
  std::memcpy(&banks_.bytes()[bank_start_], &header, sizeof header);
}

void CalorimeterCsv::append_coordinates() {
  if (is_plain_) return;
  rows_ = 0;
  for (const float value : coordinates_)
    append(value, calorimeter::coordinate_bank, calorimeter::coordinates_per_bank, max_more_coordinates);
}

void CalorimeterCsv::add_row() {
  using namespace calorimeter;
  table_.expect_whole_row();
  const auto within = [&](size_t column, float most) { return table_.real(column, -most, most); };
  const float reach = columns_.layer_clusters ? max_length : max_coordinate;
  const float x = within(columns_.x, reach), y = columns_.dimensions > 1 ? within(columns_.y, reach) : 0;
  const float weight = columns_.weight ? table_.real(*columns_.weight, 0, max_weight) : 1;
  const bool has_places = columns_.layer_clusters || converts_hits_;
  const auto layer =
      static_cast<int32_t>(columns_.layer ? table_.integer(*columns_.layer, has_places ? 0 : INT32_MIN,
                                                           has_places ? max_layers - 1 : INT32_MAX)
                                          : 0);
  is_plain_ = is_plain_ && layer >= 0 && layer < max_layers;
  for (const size_t column : columns_.more) coordinates_.push_back(within(column, reach));
  if (coordinates_.size() > max_more_coordinates)
    throw MalformedLine(
        fmt::format("the event has more than {} coordinates beyond x and y", max_more_coordinates - 1));
  if (!columns_.layer_clusters) return append(Hit{x, y, weight, layer}, hit_bank, hits_per_bank, max_points);
  const LayerCluster cluster{.x = x,
                             .y = y,
                             .z = within(columns_.z, max_length),
                             .eta = within(columns_.eta, max_length),
                             .phi = within(columns_.phi, max_phi),
                             .r_over_absz = table_.real(columns_.r_over_absz, 0, max_length),
                             .radius = table_.real(columns_.radius, 0, max_length),
                             .energy = weight,
                             .layer = layer,
                             .is_silicon = table_.flag(columns_.is_silicon) ? 1 : 0};
  append(cluster, layer_cluster_bank, layer_clusters_per_bank, max_layer_clusters);
}

}  // namespace sluice
