// Reads cuts, such as "abs(mass - 1865) < 60 && min(K.pt, pi.pt) > 800", into a tree.
#pragma once

#include "stream/lines/decay_descriptor.h"

namespace sluice {

struct Expression {
  enum class Kind : uint8_t { number, name, call };  // an operator is a call too

  Kind kind;
  size_t at;  // in the text
  std::string word{};
  double value = 0;
  std::vector<Expression> arguments{};

  // Wherever they stand.
  // NOLINTNEXTLINE(misc-no-recursion): the parser limits the tree
  bool operator==(const Expression& other) const {
    return kind == other.kind && word == other.word && value == other.value && arguments == other.arguments;
  }
  [[nodiscard]] bool calls(std::string_view function) const { return kind == Kind::call && word == function; }
};

// The conditions that must all hold. No > or >= is left in them. Throws ConfigurationError.
std::vector<Expression> parse_cuts(const UserText& cuts);

}  // namespace sluice
