#include "host/output/trace.h"

#include <nlohmann/json.hpp>
#include <numeric>

namespace sluice {

Trace::Trace(const Sequence& sequence, int streams, const std::filesystem::path& path)
    : file_(path), steps_(step_names(sequence)) {
  for (std::string& step : steps_) step = nlohmann::json(step).dump();  // a line's name is any text
  file_.write(R"({"traceEvents":[{"ph":"M","pid":1,"name":"process_name","args":{"name":"sluice"}})");
  for (int s = 0; s < streams; ++s) {
    file_.print(R"(,{}{{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":"stream {}"}}}})",
                '\n', s, s);
  }
}

void Trace::batch(const BatchResults& results, double /*progress*/) {
  // A GPU's clock is not the host's, so steps are counted back from the end of the host's wait.
  double start = std::chrono::duration<double>(results.finished - origin_).count() -
                 std::accumulate(results.seconds.begin(), results.seconds.end(), 0.);
  for (size_t step = 0; step < steps_.size(); ++step) {
    file_.print(
        R"(,{}{{"ph":"X","pid":1,"tid":{},"name":{},"ts":{:.3f},"dur":{:.3f},"args":{{"events":{}}}}})", '\n',
        results.stream, steps_[step], 1e6 * start, 1e6 * results.seconds[step], results.end - results.begin);
    start += results.seconds[step];
  }
}

void Trace::close(Ending ending) {
  if (ending == Ending::whole) {
    file_.write("\n]}\n");
  } else {
    file_.print("\n],\"otherData\":{{\"{}\":true}}}}\n",
                ending == Ending::interrupted ? "interrupted" : "damaged");
  }
  file_.close(ending);
}

}  // namespace sluice
