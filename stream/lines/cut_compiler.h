// Turns cuts into programs for a kernel, and connects the collections that they read.
#pragma once

#include <map>
#include <optional>

#include "stream/lines/expression.h"
#include "stream/lines/network_file.h"
#include "stream/sequence.h"

namespace sluice {

// Works on the sequence's last stage. All its calls throw ConfigurationError.
class CutCompiler {
 public:
  // The rows that names refer to: those of a slot, or candidates that are not stored yet.
  struct Scope {
    int slot;
    uint8_t* value_of = nullptr;  // for the latter, as in DecayCuts
  };

  CutCompiler(Sequence& sequence, const AlgorithmEntry& entry, Cuts& cuts);

  // Declares a parameter that is text.
  UserText text(const char* name, const char* meaning);
  // Declares "cuts" and "network", and reads them.
  std::vector<Expression> read_cuts(const char* meaning);
  // Its place among the sources.
  int source(int slot);
  [[nodiscard]] bool is_parameter(const std::string& name) const;
  [[noreturn]] void refuse_at(size_t at, const std::string& cause) const { text_.refuse(at, cause); }

  // A program that passes the rows for which all conditions hold.
  Range compile(std::span<const Expression> conditions, Scope scope);
  // One that leaves a number in value 1.
  Range compile_value(const Expression& number, Scope scope);
  // Hands the programs to the sequence.
  void finish();

 private:
  struct Value {
    enum class Type : uint8_t { real, whole, condition };
    Type type;
    int place;            // -1 for a constant
    double constant = 0;  // if it is one
  };

  int fresh_place(size_t at);
  int place_for(size_t at);
  Value emit(Operation operation, Value::Type type, Value a, Value b, size_t at);
  Value emit(Operation operation, Value a, Value b, size_t at);
  Value as_real(Value value, size_t at);
  Value as_condition(const Expression& expression);
  Value evaluate(const Expression& expression);
  std::optional<Value> constant_named(const Expression& name);
  Value column(const Expression& name);
  Value load(int slot, std::optional<Value> row, int column, size_t at);
  Value compare(Operation operation, const Expression& call);
  Value power(const Expression& call);
  Value network(const Expression& call);
  Value function(const Expression& call);
  void load_network(const UserText& name);

  Sequence& sequence_;
  Stage& stage_;
  const AlgorithmEntry& entry_;
  Cuts& cuts_;
  UserText text_;
  Scope scope_{};
  std::vector<int> sources_;
  std::vector<Instruction> code_;
  std::map<int, bool> is_taken_;  // of the places that hold passing values
  std::optional<NetworkFile> network_;
  bool uses_network_ = false;
};

}  // namespace sluice
