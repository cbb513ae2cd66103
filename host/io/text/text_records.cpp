#include "host/io/text/text_records.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "host/io/text/column_names.h"
#include "stream/error.h"

namespace sluice {
void TextRecords::open(const std::filesystem::path& path) {
  lines_.open(path);
  ahead_.forget();
  fault_.clear();
  past_headers_ = false;
  advance();
  uint64_t headers = 0;
  for (; !at_end() && headers < Fields::max_title_lines && !too_long_ && !fields_.are_mostly_numbers();
       ++headers) {
    refuse_other_units();
    advance();
  }
  if (at_end() && headers > 0 && fault().empty()) fault_ = "the file has text, but no line of numbers";
}

// Columns have no names, so there is no telling which of them such a unit is for.
void TextRecords::refuse_other_units() const {
  for (size_t at = text_.find_first_of("[("); at != std::string_view::npos;
       at = text_.find_first_of("[(", at + 1)) {
    const std::string_view written = unit_in(text_.substr(at));
    for (const char* unit : {"cm", "GeV", "rad"}) {
      if (are_alike(written, unit) && factor_to(unit, text_.substr(at)) != 1)
        throw ConfigurationError(
            located(fmt::format("the header says {}, but this format is in {}", written, unit)));
    }
  }
}

// Fields are read by their places, so a line that names them must agree.
void TextRecords::check_header() {
  const auto place_of = [&](std::string_view name) -> size_t {
    return std::ranges::find(columns_, column_meaning(name), column_meaning) - columns_.begin();
  };
  const std::string_view line = without_blanks(text_);
  const bool is_comment = line.starts_with('#');  // as NumPy writes a header
  const std::string_view names = line.substr(is_comment ? 1 : 0);
  fields_.split_by_guess(names.substr(0, names.find('#')),
                         [&](std::string_view name) { return place_of(name) < columns_.size(); });
  std::vector<size_t> places;
  for (const std::string_view name : fields_.all) {
    const size_t place = place_of(name);
    if (std::ranges::count(places, place) > 0) return;  // it describes several kinds of record
    if (place < columns_.size()) places.push_back(place);
  }
  // Prose may mention some columns.
  if (places.size() < 3 || (is_comment && 2 * places.size() <= fields_.filled())) return;
  refuse_other_units();
  const bool names_whole_row = places.size() == fields_.filled() && places.size() >= needed_;
  if (!std::ranges::is_sorted(places) || (names_whole_row && places.back() >= places.size())) {
    throw ConfigurationError(located(fmt::format(
        "the header has another order of columns than this format, which is: {}", fmt::join(columns_, " "))));
  }
}

void TextRecords::advance() {
  const size_t last_size = std::exchange(size_, 0);
  while (size_ == 0) {
    const std::optional<std::string_view> line = lines_.next();
    if (!line) return;
    text_ = *line;
    too_long_ = lines_.too_long();
    if (!past_headers_) check_header();
    split(last_size);
  }
  past_headers_ = past_headers_ || (size_ >= needed_ && fields_.are_mostly_numbers());
}

void TextRecords::split(size_t last_size) {
  const std::string_view line = text_;
  const size_t comment = text_.find('#');
  if (comment != std::string_view::npos) {
    text_ = text_.substr(0, comment);
    too_long_ = false;
  }
  text_ = without_blanks(text_);
  // Lines differ in length, so the first may not show the separator. The guess is slow, and seldom changes.
  const bool has_only_blanks =
      text_.find(',') == std::string_view::npos && text_.find(';') == std::string_view::npos;
  if (has_only_blanks) separator_ = ' ';
  comment == std::string_view::npos ? ahead_.split(lines_, line, separator_, fields_)
                                    : fields_.split(text_, separator_);
  if (!has_only_blanks && (fields_.filled() != last_size || last_size < 2))
    separator_ = fields_.split_by_guess(text_);
  size_ = too_long_ ? std::max<size_t>(fields_.filled(), 1) : fields_.filled();
}

void TextRecords::expect_fields(size_t least, size_t most, std::string_view what) const {
  lines_.expect_intact();
  if (too_long_) throw MalformedLine(fmt::format("the line is longer than {} bytes", TextLines::max_bytes));
  if (size() >= least && size() <= most) return;
  const std::string expected = least == most ? fmt::to_string(least) : fmt::format("{} to {}", least, most);
  const bool split_numbers = size() > most && separator_ == ',' && text_.find('.') == std::string_view::npos;
  throw MalformedLine(fmt::format("too {} fields: {} has {}, and this line has {}{}",
                                  size() < least ? "few" : "many", what, expected, size(),
                                  split_numbers ? "; write decimal commas as points" : ""));
}

double TextRecords::number(size_t field, std::string_view name, double least, double most) const {
  if (const auto value = try_number(field); value && *value >= least && *value <= most) return *value;
  return number_field(fields_.all[field], name, least, most);
}

int32_t TextRecords::integer(size_t field, std::string_view name, int32_t least, int32_t most) const {
  if (const auto whole = fields_.whole(field); whole && *whole >= least && *whole <= most)
    return static_cast<int32_t>(*whole);
  return static_cast<int32_t>(integer_field(fields_.all[field], name, least, most));
}

}  // namespace sluice
