// Cuts and decays as a kernel gets them, once the sequence is loaded.
#pragma once

#include "stream/declaration.h"

namespace sluice {

// A condition is 1 or 0, or a NaN if it compared one.
enum class Operation : uint8_t {
  constant,
  real_column,   // of source `b`, in row `a`. Without such a row it is a NaN
  whole_column,  // the same, or -1
  hit_count,
  to_real,
  whole_abs,
  whole_order,  // the sign of a - b, exact for any 32 bits
  add,
  subtract,
  multiply,
  divide,
  less,
  less_or_equal,
  equal,
  unequal,
  both,
  either,
  min,
  max,
  abs,
  sqrt,
  log,
  exp,
  sin,
  cos,
  atan2,
  network_input,  // number `operand` is `a`
  network,
};

// `to`, `a` and `b` are places among a row's values.
struct alignas(8) Instruction {
  static constexpr uint8_t literal = 255;    // in place of `a` or `b`: the operand's bits
  static constexpr uint8_t must_hold = 255;  // in place of `to`

  Operation operation;
  uint8_t to, a, b;
  int32_t operand;  // for a column, the bytes that a row has before it
};

struct Network {
  static constexpr int most_layers = 6, most_width = 32;
  enum class Activation : uint8_t { none, relu, tanh, sigmoid, sort_pairs };

  struct alignas(16) Layer {
    float weights[most_width][most_width];  // by input, then output
    float bias[most_width];
    int inputs, outputs;
    Activation activation;
  };

  Layer layers[most_layers];
  float shortcut[most_width];  // weights from the inputs straight to the output, before its activation
  int layer_count;
};

// What the programs of one algorithm share.
struct Cuts {
  static constexpr int most_sources = 16, most_values = 128;

  Buffer sources[most_sources];
  Constants<Instruction> code;
  Constants<Network> network;
  int values;         // that a row needs, before the network's. Value 0 is the row's number
  int network_width;  // a multiple of 4, and 0 without a network
};

// Cuts on the rows of a collection that is chosen in the sequence. That is source 0.
struct RowCuts : Cuts {
  Range program;
  // A candidate has the row's number, the first column that is cut on, and then a copy of the row.
  Range value;  // the program that leaves that column in value 1
  int columns;
  uint32_t ranges;  // a bit for each column of that type
};

// A condition that makes a track a particle of this kind, if the tracks' algorithm has this input.
struct Identification {
  int code;
  const char *cut, *input;
};

struct DecayCuts : Cuts {
  static constexpr int most_daughters = 4;

  struct Daughter {
    int source;  // 0 for the tracks, or an earlier decay
    int sign;    // the charge or the `sign` that it must have, or 0 for any
    float mass;  // of a track
    int twin;    // the last daughter before it that is of the same kind, or -1
    int like;    // the first daughter that has the same source and cuts
    Range program;
  };

  int daughter_count;
  Daughter daughters[most_daughters];
  bool has_conjugate;  // that is another final state
  // Most combinations fail on their momenta, which are cheap, and few come as far as a network. So the cuts
  // are in stages, and those that pass one close ranks for the next.
  enum Stage : uint8_t { momenta, vertex, scored, stages };
  Range programs[stages];
  uint8_t value_of[max_columns];  // where the program expects a candidate's column, or 0
};

}  // namespace sluice
