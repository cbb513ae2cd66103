// Runs compiled cuts, with a row in each lane. All lanes take the same instruction, so a warp never diverges
// but where its rows fail.
#pragma once

#include "device/common/math.h"
#include "stream/kernel.h"
#include "stream/lines/program.h"

namespace sluice {

// Every lane's values, side by side.
struct CutValues : Scratch {
  static constexpr int most_lanes = 64;
  int each, lanes;
  float* values = take(each * lanes, each* most_lanes);
};

class Interpreter {
 public:
  // In a kernel of one sub-group, this much is enough for the usual cuts to stay in shared memory.
  static constexpr int shared_bytes = 7 << 10;

  static void declare(Declaration& d, const Cuts& cuts) {
    d.scratch<CutValues>(cuts.values + 2 * cuts.network_width, CutValues::most_lanes);
  }

  // All threads call it. Ask the block's failed() before using it.
  SLUICE_DEVICE Interpreter(Block& block, const Cuts& cuts)
      : block_(block),
        cuts_(cuts),
        lanes_(block.lanes()),
        values_(block.scratch<CutValues>(cuts.values + 2 * cuts.network_width, block.lanes()).values +
                block.first_lane()) {}

  [[nodiscard]] SLUICE_DEVICE Float get(int place) const { return Lanes::full(place * lanes_).load(values_); }
  SLUICE_DEVICE void set(int place, Float value) const { Lanes::full(place * lanes_).store(values_, value); }
  SLUICE_DEVICE void set(int place, Int value) const { set(place, as_float(value)); }

  // Which of the lanes that are `alive` pass. Value 1 is left with the network's last result.
  [[nodiscard]] SLUICE_DEVICE Mask run(Range program, Lanes at, Mask alive) const {
    const Instruction* code = &block_.read(cuts_.code);
    SLUICE_SHORT_LOOP
    for (int i = program.begin; i < program.end && any(alive); ++i) {
      const Instruction step = code[i];
      const Float result = carry_out(step, at);
      if (step.to == Instruction::must_hold) {
        alive = alive && result > 0.F;
      } else if (step.operation != Operation::network_input) {
        set(step.to, result);
      }
    }
    return alive;
  }

 private:
  SLUICE_DEVICE static Float nan() { return as_float(0x7FC00000); }
  SLUICE_DEVICE static Float if_numbers(Float a, Float b, Float result) {
    return choose(a <= b || b <= a, result, nan());
  }
  SLUICE_DEVICE static Float truth(Float a, Float b, Mask holds) {
    return if_numbers(a, b, where(holds, 1.F));
  }

  SLUICE_DEVICE static Float exponential(Float a) {
    const Float falling = exp_of_minus(abs(a));
    return if_numbers(a, a, choose(a < 0.F, falling, 1.F / falling));
  }
  SLUICE_DEVICE static Float sigmoid(Float a) { return 1.F / (1.F + exponential(-a)); }

  [[nodiscard]] SLUICE_DEVICE Float column(Instruction step, Lanes at, Int row) const {
    const Buffer& source = cuts_.sources[step.b];
    const Mask is_there = at.valid() && row >= 0;
    const Int none = step.operation == Operation::real_column ? as_int(nan()) : Int(-1);
    if (!any(is_there)) return as_float(none);
    const auto* words = reinterpret_cast<const int*>(block_.memory(source) + step.operand * source.capacity);
    const Int place = max(row, Int(0)) + block_.rows(source).begin;
    const Int word = step.operation == Operation::hit_count
                         ? at.gather(words + 1, place * 2) - at.gather(words, place * 2)
                         : at.gather(words, place);
    return as_float(choose(is_there, word, none));
  }

  [[nodiscard]] SLUICE_DEVICE Float carry_out(Instruction step, Lanes at) const {
    const Float a = step.a == Instruction::literal ? Float(as_float(step.operand)) : get(step.a);
    if (step.operation == Operation::constant) return a;
    if (step.operation <= Operation::hit_count) return column(step, at, as_int(a));
    const Float b = step.b == Instruction::literal ? Float(as_float(step.operand)) : get(step.b);
    switch (step.operation) {
      case Operation::to_real:
        return to_float(as_int(a));
      case Operation::whole_abs:
        return as_float(max(as_int(a), -max(as_int(a), Int(-INT32_MAX))));
      case Operation::whole_order:
        return to_float(ones(as_int(a) > as_int(b)) - ones(as_int(a) < as_int(b)));
      case Operation::add:
        return a + b;
      case Operation::subtract:
        return a - b;
      case Operation::multiply:
        return a * b;
      case Operation::divide:
        return a / b;
      case Operation::less:
        return truth(a, b, a < b);
      case Operation::less_or_equal:
        return truth(a, b, a <= b);
      case Operation::equal:
        return truth(a, b, a == b);
      case Operation::unequal:
        return truth(a, b, a != b);
      case Operation::both:
        return choose(a == 0.F || b == 0.F, Float(0.F), a * b);
      case Operation::either:
        return choose(a == 1.F || b == 1.F, Float(1.F), a + b);
      case Operation::min:
        return if_numbers(a, b, min(a, b));
      case Operation::max:
        return if_numbers(a, b, max(a, b));
      case Operation::abs:
        return abs(a);
      case Operation::sqrt:
        return sqrt(a);
      case Operation::log:
        // So that a cut on the logarithm of 0 does what one on 0 would.
        return choose(a >= 0.F, logarithm(min(max(a, Float(1.2e-38F)), Float(3e38F))), nan());
      case Operation::exp:
        return exponential(a);
      case Operation::sin:
      case Operation::cos: {
        const Direction<Float> direction = direction_of(a);
        return choose(abs(a) < 1000.F, step.operation == Operation::sin ? direction.sine : direction.cosine,
                      nan());
      }
      case Operation::atan2:
        return if_numbers(a, b, azimuth_of(b, a));
      case Operation::network_input:
        set(cuts_.values + step.operand, a);
        return a;
      default:
        return network();
    }
  }

  [[nodiscard]] SLUICE_DEVICE Float network() const {
    const Network& net = block_.read(cuts_.network);
    int from = cuts_.values, to = from + cuts_.network_width;
    // A NaN among the inputs comes out through this, whatever the layers do with it.
    Float shortcut = 0.F;
    SLUICE_SHORT_LOOP
    for (int i = 0; i < net.layers[0].inputs; ++i)
      shortcut = fma(get(from + i), Float(net.shortcut[i]), shortcut);
    SLUICE_SHORT_LOOP
    for (int l = 0; l < net.layer_count; ++l) {
      const Network::Layer& layer = net.layers[l];
      SLUICE_SHORT_LOOP
      for (int first = 0; first < layer.outputs; first += 4) {
        Float sums[4];
        for (int k = 0; k < 4; ++k) sums[k] = layer.bias[first + k];
        SLUICE_SHORT_LOOP
        for (int i = 0; i < layer.inputs; ++i) {
          const Float input = get(from + i);
          for (int k = 0; k < 4; ++k) sums[k] = fma(input, Float(layer.weights[i][first + k]), sums[k]);
        }
        if (l + 1 == net.layer_count) sums[0] = sums[0] + shortcut;
        for (int k = 0; k < 4; ++k) set(to + first + k, activated(layer.activation, sums[k], sums[k ^ 1], k));
      }
      const int spent = from;
      from = to;
      to = spent;
    }
    const Float score = if_numbers(shortcut, shortcut, get(from));
    set(1, score);
    return score;
  }

  SLUICE_DEVICE static Float activated(Network::Activation activation, Float sum, Float partner, int place) {
    using enum Network::Activation;
    if (activation == relu) return max(sum, Float(0.F));
    if (activation == sort_pairs) return place % 2 == 0 ? min(sum, partner) : max(sum, partner);
    if (activation == none) return sum;
    const Float share = Interpreter::sigmoid(activation == tanh ? 2.F * sum : sum);
    return activation == tanh ? fma(share, Float(2.F), Float(-1.F)) : share;
  }

  const Block& block_;
  const Cuts& cuts_;
  int lanes_;
  float* values_;
};

}  // namespace sluice
