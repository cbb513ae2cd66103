// One HTML file that needs nothing else: a page from page/, with its scripts and its data inside.
#pragma once

#include <fstream>

#include "host/io/shipped_sequences.h"
#include "host/io/text_file.h"

namespace sluice {

class HtmlPage {
 public:
  // Throws ConfigurationError if a part of the page is not installed.
  HtmlPage(const std::string& name, const std::filesystem::path& path)
      : page_(assembled(name)), file_(path) {}

  // Writes the page, with this JSON for it to draw.
  void close(std::string_view json, Ending ending = Ending::whole) {
    constexpr std::string_view mark = "@data@";
    file_.write(page_.replace(page_.find(mark), mark.size(), safe_in_script(json)));
    file_.close(ending);
  }

 private:
  // A file of share/sluice, with each line "@include FILE" replaced by that file.
  static std::string assembled(const std::string& name) {
    constexpr std::string_view include = "@include ";
    std::ifstream file(shipped_file(name));
    if (!file) {
      throw ConfigurationError(fmt::format(
          "cannot read {}, a part of the HTML page{}", shipped_file(name).string(),
          name.starts_with("chart.js") ? "; install Chart.js 3 (libjs-chart.js), and run CMake again" : ""));
    }
    std::string page;
    for (std::string line; std::getline(file, line);)
      page += line.starts_with(include) ? assembled(line.substr(include.size())) : line + '\n';
    return page;
  }

  // Without a "<", no text in it can end its script element or open a comment.
  static std::string safe_in_script(std::string_view json) {
    std::string safe;
    for (const char c : json) safe += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
    return safe;
  }

  std::string page_;
  TextFile file_;
};

}  // namespace sluice
