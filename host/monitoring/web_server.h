// Answers requests for a few fixed paths, while it lives.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

struct mg_connection;
struct mg_context;

namespace sluice {

class WebServer {
 public:
  struct Answer {
    const char* type;
    std::function<std::string()> make;  // on the server's threads
  };

  // `place` is PORT or ADDRESS:PORT, and the process's rank on its node is added to the port. Throws
  // ConfigurationError if it cannot listen there.
  WebServer(const std::string& place, std::map<std::string, Answer> answers);

 private:
  static int answer(mg_connection* connection);

  const std::map<std::string, Answer> answers_;
  std::unique_ptr<mg_context, void (*)(mg_context*)> context_;
};

}  // namespace sluice
