// Each test runs in a process of its own, under the tap, with an empty WEIR_TAP_DIR.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#define TEST(name)                                    \
  static void name();                                 \
  static const bool name##_ = addTest(#name, (name)); \
  static void name()

#define CHECK(condition) expect(__FILE__, __LINE__, #condition, (condition) ? 1 : 0, 1)
#define EQUAL(actual, expected) expect(__FILE__, __LINE__, #actual, (actual), (expected))

bool addTest(const char *name, void (*test)());
void expect(const char *file, int line, const char *what, int64_t actual, int64_t expected);
void expect(const char *file, int line, const char *what, const std::string &actual,
            const std::string &expected);

// Ends a test that this machine cannot run.
[[noreturn]] void skip(const char *reason);

// Returns whether Valgrind or QEMU runs this program.
bool isEmulated();

// Stops CLOCK_MONOTONIC, and moves it on.
void passMicros(uint64_t micros);

constexpr uint64_t MINUTE = 60'000'000;
constexpr int64_t FILE_BYTES = 1885568;

std::string folder();
// Covers the folder with a tmpfs that only this process and its children see, or skips the test.
void mountOnFolder(const std::string &size);
// Makes the modes of files hold for this process, even if it is root's.
void dropCapabilities();
// Makes a tap file writable, and returns a descriptor.
int openToWrite(const std::string &path);
// Returns all that the folder holds, sorted.
std::vector<std::string> files();
// Returns what the process has written to standard error.
std::string said();
// Returns a path beside the test program.
std::string built(const std::string &name);
// Returns the exit status of a child, or the negated signal that killed it.
int awaitChild(int child);

// Reads a tap file by its description and docs/tap-file.md, so that layout.h is checked against
// those.
class TapFile {
 public:
  enum Header : size_t {
    ENDED = 72,
    PARTS_OFF = 80,
    LINK_CHANGES = 88,
    LINKS_USED = 96,
    OPEN_USED = 104,
    LAST_CALL = 112,
    MISSING = 120,
    UNLISTED = 128,
    OTHER_LOOKUPS = 136,
    REGISTERED = 144,
    DEREGISTERED = 152,
  };
  enum Tally : size_t { TRANSFERS = 8, BYTES = 16, TIME = 24, GAP = 32 };

  struct Record {
    std::string peer, id;
    uint64_t bytes, time, postTime;
    int direction, status;
  };

  struct Section {
    size_t start, count, bytes;
    size_t at(size_t index) const { return start + index * bytes; }
  };

  explicit TapFile(const std::string &path = files().at(0));
  uint64_t word(size_t offset) const;
  std::string text(size_t offset, size_t size) const;
  Section section(const std::string &name) const;
  bool locked() const;
  void keyFirstLaneTally(uint64_t key) const;

  // The agent's.
  uint64_t transfers() const;
  uint64_t lanes(size_t field) const;
  uint64_t errors(int status) const { return word(176 + 8 * (-status - 1)); }

  // A described counter, less the start of its metric's name. A status picks one of its causes.
  uint64_t ofAgent(const std::string &series, int status = 0) const;
  uint64_t ofPeer(const std::string &peer, const std::string &series, int status = 0) const;
  // Returns "operation peer;" for each thread that is inside a call.
  std::string marks() const;

  // Returns a link's offset, or 0. The peer "" is other.
  size_t link(const std::string &peer, const std::string &backend = "UCX") const;
  // Both directions, unless one is given.
  uint64_t total(size_t link, Tally field, int direction = -1) const;
  uint64_t bytes(const std::string &peer) const { return total(link(peer), BYTES); }
  uint64_t failures(const std::string &peer, int status) const;
  uint64_t abandoned(const std::string &peer) const { return word(link(peer) + 24); }

  std::vector<Record> open() const { return records(section("open").start, word(OPEN_USED)); }
  std::vector<Record> done() const { return records(section("queues").start, size_t{5} * 192); }
  std::vector<Record> failed() const { return records(section("queues").at(5), 192); }
  std::vector<Record> slowest() const { return records(laneSection.start + 5248, 32); }

 private:
  std::vector<Record> records(size_t offset, size_t count) const;

  uint64_t counter(const std::string &series, int status, uint64_t key) const;

  std::string path, description;
  const char *mapped;
  Section laneSection, linkSection, tallySection;
};
