// How a kernel is laid on a GPU. No result depends on it.
#pragma once

#include <concepts>

namespace sluice {

// An algorithm, or one of its steps, may have a `static constexpr LaunchShape shape`.
struct LaunchShape {
  // A block that is a single warp waits at no barrier.
  static constexpr int one_sub_group = 0;
  static constexpr int max_shared_bytes = 47 << 10;

  int threads = 128;            // one_sub_group, 64, 128 or 256
  int shared_bytes = 26 << 10;  // for scratch. Eight blocks with this much fit in an SM of an H100
  int registers = 168;          // the most for each thread

  [[nodiscard]] constexpr bool is_valid() const {
    return (threads == one_sub_group || threads == 64 || threads == 128 || threads == 256) &&
           shared_bytes >= 0 && shared_bytes <= max_shared_bytes && registers >= 32 && registers <= 255;
  }
};

// The shape of the first of these types that has one.
template <class First, class... Others>
constexpr LaunchShape shape_of() {
  if constexpr (requires {
                  { &First::shape } -> std::same_as<const LaunchShape*>;
                }) {
    return First::shape;
  } else if constexpr (sizeof...(Others) > 0) {
    return shape_of<Others...>();
  } else {
    return {};
  }
}

}  // namespace sluice
