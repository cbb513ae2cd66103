// What a column's heading means, however it is spelt, and the unit that it names.
#pragma once

#include <string>
#include <string_view>

namespace sluice {

// Without its case, blanks, underscores and unit.
std::string column_key(std::string_view heading);
// The same, and one word for all the usual spellings of an event, a layer and a tube.
std::string column_meaning(std::string_view heading);
// Whether the heading may stand for the column with that meaning, without being a usual spelling.
bool resembles_column(std::string_view heading, std::string_view meaning);
// What stands in its first brackets, if anything.
std::string_view unit_in(std::string_view heading);
// Whether both are known units, and measure the same.
bool are_alike(std::string_view unit, std::string_view other);
// The factor from the heading's unit, as in "x [mm]", to this one. It is 1 if the heading has none.
// Throws MalformedLine if that unit is unknown or measures something else.
double factor_to(std::string_view unit, std::string_view heading);

}  // namespace sluice
