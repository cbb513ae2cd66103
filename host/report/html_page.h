// One HTML file that needs nothing else: a page from page/, with its scripts and its data inside.
#pragma once

#include <fstream>
#include <set>

#include "host/io/shipped_files.h"
#include "host/io/text/text_file.h"

namespace sluice {

class HtmlPage {
 public:
  // Throws ConfigurationError if a part of the page is not installed.
  HtmlPage(const std::string& name, const std::filesystem::path& path)
      : page_(assembled(name)), file_(path) {}

  [[nodiscard]] const std::string& text() const { return page_; }

  // Writes the page, with this JSON for it to draw.
  void close(std::string_view json, Ending ending = Ending::whole) {
    file_.write(with_data(page_, json));
    file_.close(ending);
  }

  // A page that is served, and may ask its server for more.
  static std::string live(const std::string& name) {
    constexpr std::string_view policy = "default-src 'none';";
    std::string page = assembled(name);
    return page.insert(page.find(policy) + policy.size(), " connect-src 'self';");
  }
  static std::string with_data(std::string page, std::string_view json) {
    constexpr std::string_view mark = "@data@";
    return page.replace(page.find(mark), mark.size(), safe_in_script(json));
  }

 private:
  // A file of share/sluice, with each line "@include FILE" replaced by that file. A folder stands for all its
  // files.
  static std::string assembled(const std::filesystem::path& name) {
    constexpr std::string_view include = "@include ";
    if (is_directory(shipped_file(name))) {
      std::string all;
      const std::filesystem::directory_iterator entries(shipped_file(name));
      for (const auto& entry : std::set(begin(entries), end(entries)))
        all += assembled(name / entry.path().filename());
      return all;
    }
    std::ifstream file(shipped_file(name));
    if (!file)
      throw ConfigurationError(
          fmt::format("cannot read {}, a part of the HTML page", shipped_file(name).string()));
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
