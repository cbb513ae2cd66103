// sluice.native.core, whose stub says what its calls take and give.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "host/detectors/calorimeter/points.h"
#include "host/io/text/text_file.h"
#include "python/background_job.h"

namespace sluice {
namespace {

namespace nb = nanobind;

template <class T, int dimensions = 1>
using Array = nb::ndarray<const T, nb::ndim<dimensions>, nb::c_contig, nb::device::cpu>;

// Python ends a daemon thread that asks for the GIL during its exit, by an unwinding that no binding
// survives.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

// Names of files need not be UTF-8.
nb::object as_text(const std::string& text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "replace");
}
std::string as_string(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// The array takes the vector's memory.
template <class T>
nb::object as_array(std::vector<T>& values) {
  auto* owned = new std::vector<T>(std::move(values));
  const nb::capsule owner(owned, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  if constexpr (std::is_same_v<T, Range>) {
    return nb::ndarray<nb::numpy, int32_t>(owned->data(), {owned->size(), 2}, owner).cast();
  } else {
    return nb::ndarray<nb::numpy, T>(owned->data(), {owned->size()}, owner).cast();
  }
}
nb::object as_array(std::vector<std::string>& texts) {
  nb::list all;
  for (const std::string& text : texts) all.append(as_text(text));
  return all;
}

nb::dict news_of(BackgroundJob& job) {
  BackgroundJob::News news;
  {
    const WithoutGil released;
    news = job.news();
  }
  nb::list messages, tables;
  for (const Message& message : news.messages)
    messages.append(nb::make_tuple(message.kind != Message::Kind::note, as_text(message.text)));
  for (Tables::Table& table : news.tables) {
    nb::list columns;
    for (Tables::Column& column : table.columns) {
      columns.append(nb::make_tuple(as_text(column.name), column.unit,
                                    std::visit([](auto& values) { return as_array(values); }, column.values),
                                    column.offsets.empty() ? nb::none() : as_array(column.offsets)));
    }
    tables.append(nb::make_tuple(as_text(table.name), columns));
  }
  nb::dict told;
  told["events"] = news.events, told["progress"] = news.progress;
  told["messages"] = messages, told["tables"] = tables;
  told["has_ended"] = news.has_ended, told["is_refused"] = news.is_refused;
  told["failure"] = news.failure ? as_text(*news.failure) : nb::none();
  told["text"] = as_text(news.text), told["json"] = as_text(news.json);
  return told;
}

// Opening a card takes far longer than clustering a few points, so it stays open.
const Backend& opened(const std::string& name) {
  static std::mutex mutex;
  static auto* backends = new std::map<std::string, Backend>;
  const std::scoped_lock lock(mutex);
  return backends->try_emplace(name, BackendChoice{.name = name}).first->second;
}

nb::tuple clue(const Array<float, 2>& points, const std::optional<Array<float>>& weights,
               const std::optional<Array<int32_t>>& layers,
               const std::map<std::string, std::variant<double, std::string>>& parameters,
               const std::string& backend) {
  const size_t n = points.shape(0);
  if ((weights && weights->size() != n) || (layers && layers->size() != n))
    throw ConfigurationError(
        fmt::format("there are {} points, so weights and layers need as many values", n));
  std::map<std::string, Setting> settings;
  for (const auto& [name, value] : parameters) settings[name] = {value, name};
  ClusteredPoints found;
  {
    const WithoutGil released;
    found = cluster_points(opened(backend),
                           {n, static_cast<int>(std::min<size_t>(points.shape(1), INT32_MAX)), points.data(),
                            weights ? weights->data() : nullptr, layers ? layers->data() : nullptr},
                           settings);
  }
  return nb::make_tuple(as_array(found.labels), as_array(found.rho), as_array(found.delta),
                        as_array(found.nearest_higher), as_array(found.is_seed));
}

void write_csv(const nb::bytes& path, const std::string& header,
               const std::vector<std::variant<Array<int64_t>, Array<double>>>& columns) {
  const auto rows_of = [](const auto& column) {
    return std::visit([](const auto& one) { return one.size(); }, column);
  };
  if (columns.empty() ||
      std::ranges::any_of(columns, [&](const auto& one) { return rows_of(one) != rows_of(columns[0]); }))
    throw ConfigurationError("hits: they need columns, all of one length");
  TextFile file(as_string(path));
  const WithoutGil released;
  file.write(header);
  for (size_t row = 0; row < rows_of(columns[0]); ++row) {
    for (const auto& column : columns)
      std::visit(
          [&](const auto& one) { file.print("{}{}", one(row), &column == &columns.back() ? '\n' : ','); },
          column);
  }
  file.close();
}

}  // namespace
}  // namespace sluice

NB_MODULE(core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace sluice;
  nb::set_leak_warnings(false);  // a forked child leaves its parent's jobs alone
  const nb::exception<ConfigurationError> refusal(module, "ConfigurationError", PyExc_ValueError);
  const auto start = [](BackgroundJob* job, const std::vector<nb::bytes>& arguments,
                        const std::optional<std::string>& sequence, size_t chunk) {
    std::vector<std::string> words(arguments.size());
    std::ranges::transform(arguments, words.begin(), as_string);
    new (job) BackgroundJob(words, sequence, chunk);
  };
  nb::class_<BackgroundJob>(module, "Job")
      .def("__init__", start, nb::arg(), nb::arg().none(), nb::arg())
      .def("news", news_of)
      .def("close", &BackgroundJob::close, nb::call_guard<WithoutGil>());
  module.def("clue", clue, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("write_csv", write_csv);
}
