// The executable in a long run: fed through a pipe, watched by Prometheus, and tuned.
#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>
#include <thread>
#include <utility>

#include "host/io/mdf/event_files.h"
#include "host/io/mdf/mdf_writer.h"
#include "test/support/program.h"

namespace sluice::test::live_test {
namespace {

// Listens on a loopback port that the system picks.
struct Port {
  Port() {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    EXPECT_TRUE(bind(descriptor, any, size) == 0 && listen(descriptor, 1) == 0 &&
                getsockname(descriptor, any, &size) == 0);
    number = ntohs(address.sin_port);
  }
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port() { close(descriptor); }

  int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int number = 0;
};

bool eventually(const std::function<bool()>& holds) {
  for (const auto end = Clock::now() + std::chrono::minutes(1); Clock::now() < end;) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return false;
}

class LongRun : public Program {
 protected:
  LongRun() {
    std::ofstream(folder / "s.json")
        << R"({"detector": "lhcb", "algorithms": [{"type": "busy_event_cut"}], "lines": [
        {"type": "no_bias", "name": "a \"b\" \\ c"}, {"type": "no_bias", "name": "never", "prescale": 0}]})";
    write_events(folder / "three.mdf", Events(3));
    EXPECT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
    pipe = open((folder / "pipe").c_str(), O_RDWR | O_CLOEXEC);
  }
  ~LongRun() override { end_input(); }

  [[nodiscard]] std::string on_cpu(const std::string& arguments) const {
    return fmt::format("'{}' {} --backend cpu >stdout 2>stderr", executable, arguments);
  }
  void send(std::string_view bytes) const {
    ASSERT_EQ(write(pipe, bytes.data(), bytes.size()), std::ssize(bytes));
  }
  void end_input() {
    if (pipe >= 0) close(std::exchange(pipe, -1));
  }
  [[nodiscard]] bool has_written(size_t events) const {
    const auto partial = folder / ".partial.out.mdf";
    return eventually([&] {
      return exists(partial) && drain(EventFiles({partial}, [](const std::string&) {})).size() == events;
    });
  }

  int pipe = -1;
};

TEST_F(LongRun, WholeEventsGoOnWhileThePipeIsSilent) {
  ASSERT_EQ(sluice("run s.json three.mdf -o kept.mdf --backend cpu"), 0) << err;
  const std::string kept = text("kept.mdf");
  Process run(folder, on_cpu("run s.json three.mdf - --batch 100 --max-wait 10 -o out.mdf <pipe"));
  ASSERT_TRUE(has_written(3)) << "before the pipe's first byte";
  send(kept);
  ASSERT_TRUE(has_written(6)) << "after a record that is no event";
  send(text("three.mdf") + kept.substr(0, 60));
  ASSERT_TRUE(has_written(9)) << "in the middle of a record";
  send(kept.substr(60));
  ASSERT_TRUE(has_written(12));
  end_input();
  EXPECT_EQ(run.wait(), 0) << text("stderr");
}

TEST_F(LongRun, AGzippedPipeMayStallAtAnyByte) {
  write_events(folder / "three.mdf.gz", Events(3));
  const std::string packed = text("three.mdf.gz");
  EventFiles source({folder / "pipe"}, [](const std::string& damage) { ADD_FAILURE() << damage; });
  send(packed);
  int events = source.next() ? 1 : 0;
  for (const char byte : packed) {
    send({&byte, 1});
    while (source.is_ready_by(Clock::now()) && source.next()) ++events;
  }
  EXPECT_EQ(events, 6);
  end_input();
  EXPECT_FALSE(source.next());
}

TEST_F(LongRun, MetricsRefuseABusyOrMalformedPort) {
  const Port busy;
  // The second rank on a node takes the next port.
  const std::string run = on_cpu(fmt::format("run s.json three.mdf --metrics {}", busy.number - 1));
  EXPECT_EQ(Process(folder, "env SLURM_LOCALID=1 " + run).wait(), 2);
  EXPECT_CONTAINS(text("stderr"), fmt::format("cannot listen on 127.0.0.1:{}", busy.number));
  expect_refusal("run s.json three.mdf --backend cpu --metrics 70000", "is not PORT or ADDRESS:PORT");
}

TEST_F(LongRun, PrometheusScrapesTheMetrics) {
#ifdef SLUICE_SANITIZED
  GTEST_SKIP() << "the build without sanitizers runs Prometheus";
#endif
  if (shell("prometheus --version") != 0) GTEST_SKIP() << "needs Debian's package prometheus";
  const auto [ours, theirs] = std::pair(Port().number, Port().number);
  Process run(folder, on_cpu(fmt::format("run s.json pipe --metrics {} --stall 0.1", ours)));
  std::string damaged = text("three.mdf");
  damaged.back() ^= 1;
  send(damaged);
  std::ofstream(folder / "prometheus.yml") << fmt::format(
      "scrape_configs: [{{job_name: sluice, scrape_interval: 100ms, static_configs: [{{targets: "
      "['127.0.0.1:{}']}}]}}]",
      ours);
  const Process server(folder, fmt::format("prometheus --config.file=prometheus.yml --storage.tsdb.path=data "
                                           "--web.listen-address=127.0.0.1:{} >log 2>&1",
                                           theirs));
  const auto holds = [&, port = theirs](const char* query) {
    return eventually([&] {
      Process(folder,
              fmt::format("promtool query instant http://127.0.0.1:{} '{}' >answer 2>&1", port, query))
          .wait();
      return text("answer").find("=>") != std::string::npos;
    });
  };
  for (const char* query :
       {R"(sluice_events_total{outcome="accepted"} == 2)",
        R"(sluice_flagged_events_total{cause="checksum"} == 1)",
        R"(sluice_line_fired_total{line="never"} == 2)",
        R"(sluice_line_passed_total{line="a \"b\" \\ c"} == 2)",
        R"(sluice_line_passed_total{line="never"} == 0)", "sluice_batch_latency_seconds_count > 0",
        R"(sluice_alarm{kind="stalled_input",subject="input"} == 1)",
        R"(sluice_alarms_total{kind="hot_source"} == 0)", "sluice_run == 0", "sluice_queued_batches >= 0",
        "sluice_arena_peak_bytes <= sluice_arena_bytes"})
    ASSERT_TRUE(holds(query)) << query << text("answer") << text("stderr") << text("log");
  end_input();
  EXPECT_EQ(run.wait(), 1);
}

TEST_F(LongRun, SighupAppliesFromTheNextNewRunUnlessTheFileIsWrong) {
  const auto with_prescale = [&](const char* share) {
    std::ofstream(folder / "c.json") << fmt::format(
        R"({{"runs": [{{"from": 0, "set": {{"never.prescale": {}}}}}]}})", share);
  };
  const auto send_run = [&](uint32_t run) {
    MdfWriter file(folder / "one.mdf");
    file.write({.banks = {}, .run = run});
    file.close();
    send(text("one.mdf"));
  };
  const auto has_said = [&](const char* words) {
    return eventually([&] { return text("stderr").find(words) != std::string::npos; });
  };
  with_prescale("0.25");
  Process run(folder,
              on_cpu("run s.json pipe --conditions c.json --max-wait 1 -o out.mdf --json summary.json"));
  send_run(1);
  ASSERT_TRUE(has_written(1));
  with_prescale("1");
  run.send(SIGHUP);
  ASSERT_TRUE(has_said("read c.json again"));
  for (const uint32_t number : {1, 2}) send_run(number);
  ASSERT_TRUE(has_written(3));
  with_prescale("7");
  run.send(SIGHUP);
  ASSERT_TRUE(has_said("c.json: /runs/0/set/never.prescale: a prescale is"));
  for (const uint32_t number : {3, 1}) send_run(number);
  end_input();
  ASSERT_EQ(run.wait(), 0) << text("stderr");
  const auto runs = nlohmann::json::parse(text("summary.json"))["runs"];
  ASSERT_EQ(runs.size(), 3);
  for (const auto& [row, share] : {std::pair(0, 0.25), {1, 1.}, {2, 1.}})
    EXPECT_EQ(runs[row]["lines"][1]["prescale"], share);
  ASSERT_EQ(sluice("inspect out.mdf"), 0) << err;
  EXPECT_CONTAINS(out, R"(conditions of run 1: {"set":{"never.prescale":0.25}})");
}

TEST_F(LongRun, TheLivePageDrawsInChromium) {
#ifdef SLUICE_SANITIZED
  GTEST_SKIP() << "the builds without sanitizers test the page";
#endif
  if (shell("command -v chromium") != 0) GTEST_SKIP() << "chromium is not installed";
  std::ofstream(folder / "straws.json")
      << R"({"detector": "stt", "algorithms": [{"type": "stt_decode"}], "lines": [
      {"type": "cuts", "name": "</script><b>@data@", "parameters": {"collection": "stt_decode", "cuts": "isochrone > 1"}}]})";
  ASSERT_EQ(sluice("run straws.json -n 300 --backend cpu --json reference.json"), 0) << err;
  ASSERT_EQ(sluice("simulate stt -n 2100 --seed 2 -o events.mdf && mv pipe live.mdf"), 0) << err;
  const int port = Port().number;
  Process run(
      folder,
      fmt::format(
          "'{}' run straws.json live.mdf --backend cpu --metrics {} --reference reference.json --stall 0.2 "
          "--set '</script><b>@data@.min_count=100' >log 2>&1",
          executable, port));
  send(text("events.mdf"));
  ASSERT_TRUE(eventually([&] {
    const std::string log = text("log");
    return log.find("has left its reference") != std::string::npos &&
           log.find("the input has stalled") != std::string::npos;
  })) << text("log");
  // Its sandbox does not start for root, as in a container.
  ASSERT_EQ(
      shell(fmt::format(
          "chromium --headless --no-sandbox --disable-gpu --disable-background-networking --no-proxy-server "
          "--user-data-dir=profile --virtual-time-budget=3000 --dump-dom http://127.0.0.1:{}/",
          port)),
      0)
      << err;
  EXPECT_CONTAINS(out, R"(<body data-errors="0" data-updates="1" data-charts="3">)");
  for (const char* part : {"<figcaption>&lt;/script&gt;&lt;b&gt;@data@</figcaption>",
                           "the rate of line &lt;/script&gt;&lt;b&gt;@data@ has left",
                           "<td>the input has stalled", "<b>2,100</b>", "stt_decode: hits per source"})
    EXPECT_CONTAINS(out.substr(out.find("<main>"), out.find("</main>") - out.find("<main>")), part);
  end_input();
  EXPECT_EQ(run.wait(), 0);
}

TEST_F(LongRun, TuneNamesTheBestSetting) {
  ASSERT_EQ(sluice("tune s.json three.mdf --backend cpu --streams 1 --seconds 1"), 0) << err;
  for (const char* part : {"3 stored events", "1  default", "Best: --streams 1", "The defaults are"})
    EXPECT_CONTAINS(out, part);
}

}  // namespace
}  // namespace sluice::test::live_test
