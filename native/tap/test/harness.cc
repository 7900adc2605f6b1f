#include "harness.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>

namespace {

constexpr int SKIPPED = 77;

struct Test {
  const char *name;
  void (*run)();
};

std::vector<Test> &tests() {
  static std::vector<Test> all;
  return all;
}

std::atomic<uint64_t> stoppedAt;
std::string home, work;
int errorFile;

} // namespace

extern "C" int clock_gettime(clockid_t clock, timespec *time) noexcept {
  uint64_t micros = stoppedAt;
  if (clock != CLOCK_MONOTONIC || micros == 0) {
    return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  }
  *time = {static_cast<time_t>(micros / 1000000), static_cast<long>(micros % 1000000 * 1000)};
  return 0;
}

void passMicros(uint64_t micros) {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  // From a round number, so that periods of ten seconds fall alike in every run.
  stoppedAt = (stoppedAt != 0 ? stoppedAt.load() : (now.tv_sec / 10 + 1) * 10000000) + micros;
}

bool addTest(const char *name, void (*test)()) {
  tests().push_back({name, test});
  return true;
}

void expect(const char *file, int line, const char *what, int64_t actual, int64_t expected) {
  if (actual != expected)
    expect(file, line, what, std::to_string(actual), std::to_string(expected));
}

void expect(const char *file, int line, const char *what, const std::string &actual,
            const std::string &expected) {
  if (actual == expected) return;
  dprintf(1, "%s:%d: %s is %s, not %s\n", file, line, what, actual.c_str(), expected.c_str());
  _exit(1);
}

void skip(const char *reason) {
  dprintf(1, "Skipped a test of the tap: %s\n", reason);
  _exit(SKIPPED);
}

bool isEmulated() {
  const char *preload = getenv("LD_PRELOAD");
  return getenv("QEMU_SET_ENV") != nullptr ||
         (preload != nullptr && strstr(preload, "vgpreload") != nullptr);
}

std::string folder() { return work; }

void mountOnFolder(const std::string &size) {
  std::string map = "0 " + std::to_string(geteuid()) + " 1";
  std::string groups = "0 " + std::to_string(getegid()) + " 1";
  auto set = [](const char *path, const std::string &text) {
    return write(open(path, O_WRONLY), text.data(), text.size()) > 0;
  };
  bool apart = unshare(CLONE_NEWNS) == 0 ||
               (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && set("/proc/self/setgroups", "deny") &&
                set("/proc/self/uid_map", map) && set("/proc/self/gid_map", groups));
  if (!apart || mount(nullptr, "/", "none", MS_REC | MS_PRIVATE, nullptr) != 0 ||
      mount("small", work.c_str(), "tmpfs", 0, ("size=" + size).c_str()) != 0) {
    skip("it needs a tmpfs of its own, and this process may not mount one");
  }
}

void dropCapabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct none[2]{};
  CHECK(syscall(SYS_capset, &header, none) == 0);
}

int openToWrite(const std::string &path) {
  CHECK(chmod(path.c_str(), 0640) == 0);
  return open(path.c_str(), O_WRONLY);
}

std::vector<std::string> files() {
  std::vector<std::string> paths;
  DIR *listing = opendir(work.c_str());
  while (dirent *entry = readdir(listing)) {
    if (entry->d_name[strspn(entry->d_name, ".")] != '\0') paths.push_back(work + entry->d_name);
  }
  closedir(listing);
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string said() {
  std::string text(1 << 16, '\0');
  text.resize(std::max<ssize_t>(0, pread(errorFile, text.data(), text.size(), 0)));
  return text;
}

std::string built(const std::string &name) { return home + name; }

int awaitChild(int child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

TapFile::TapFile(const std::string &file) : path(file) {
  int descriptor = ::open(path.c_str(), O_RDONLY);
  EQUAL(lseek(descriptor, 0, SEEK_END), FILE_BYTES);
  mapped = static_cast<char *>(mmap(nullptr, FILE_BYTES, PROT_READ, MAP_SHARED, descriptor, 0));
  close(descriptor);
  description = text(4096, 16384);
  CHECK(description.ends_with("operation=poll cause=*\n")); // Its last line has not been cut.
  laneSection = section("lanes");
  linkSection = section("links");
  tallySection = section("tallies");
}

TapFile::Section TapFile::section(const std::string &name) const {
  Section found{};
  std::string start = "section " + name + " ";
  std::istringstream line(description.substr(description.find(start) + start.size(), 40));
  line >> found.start >> found.count >> found.bytes;
  return found;
}

// Adds up the entries that begin with this key, or all if it is 0.
uint64_t TapFile::counter(const std::string &series, int status, uint64_t key) const {
  uint64_t sum = 0;
  bool described = false;
  std::istringstream lines(description);
  for (std::string line; getline(lines, line);) {
    if (!line.ends_with(" " + series + (status != 0 ? " cause=*" : ""))) continue;
    described = true;
    std::string name;
    size_t offset = 0;
    std::istringstream(line.substr(strlen("counter "))) >> name >> offset;
    offset += status != 0 ? 8 * static_cast<size_t>(-status - 1) : 0;
    Section entries = section(name);
    for (size_t i = 0; i < entries.count; i++) {
      if (key == 0 || word(entries.at(i)) == key) sum += word(entries.at(i) + offset);
    }
  }
  CHECK(described);
  return sum;
}

uint64_t TapFile::ofAgent(const std::string &series, int status) const {
  return counter("agent_" + series, status, 0);
}

uint64_t TapFile::ofPeer(const std::string &peer, const std::string &series, int status) const {
  CHECK(link(peer) != 0);
  return counter("agent_peer_" + series, status, word(link(peer)));
}

std::string TapFile::marks() const {
  std::string found;
  Section all = section("marks");
  for (size_t i = 0; i < all.count; i++) {
    uint64_t call = word(all.at(i));
    if (call == 0) continue;
    std::string start = "operation " + std::to_string(call % 256) + " ";
    size_t at = description.find(start) + start.size();
    found += description.substr(at, description.find('\n', at) - at) + " " +
             text(linkSection.at(call / 256 % 256) + 256, 256) + ";";
  }
  return found;
}

uint64_t TapFile::word(size_t offset) const {
  return __atomic_load_n(reinterpret_cast<const uint64_t *>(mapped + offset), __ATOMIC_ACQUIRE);
}

std::string TapFile::text(size_t offset, size_t size) const {
  return {mapped + offset, strnlen(mapped + offset, size)};
}

bool TapFile::locked() const {
  int descriptor = ::open(path.c_str(), O_RDONLY);
  CHECK(descriptor >= 0);
  bool held = flock(descriptor, LOCK_SH | LOCK_NB) != 0;
  close(descriptor);
  return held;
}

uint64_t TapFile::lanes(size_t field) const {
  uint64_t sum = 0;
  for (size_t lane = 0; lane < 5; lane++) sum += word(laneSection.at(lane) + field);
  return sum;
}

uint64_t TapFile::transfers() const {
  uint64_t sum = 0;
  for (size_t field = 128; field < 384; field += 8) sum += lanes(field);
  return sum;
}

size_t TapFile::link(const std::string &peer, const std::string &backend) const {
  for (size_t at = linkSection.start; at < linkSection.at(word(LINKS_USED));
       at += linkSection.bytes) {
    if (text(at + 256, 256) == peer && (peer.empty() || text(at + 128, 32) == backend)) return at;
  }
  return 0;
}

uint64_t TapFile::total(size_t link, Tally field, int direction) const {
  CHECK(link != 0);
  uint64_t sum = 0;
  for (size_t i = 0; i < tallySection.count; i++) {
    size_t at = tallySection.at(i);
    bool wanted = direction < 0 || static_cast<int>(word(at + 56)) == direction;
    if (wanted && word(at) == word(link)) sum += word(at + field);
  }
  return sum;
}

void TapFile::keyFirstLaneTally(uint64_t key) const {
  int descriptor = openToWrite(path);
  EQUAL(pwrite(descriptor, &key, sizeof key, static_cast<off_t>(tallySection.at(257))), 8);
  close(descriptor);
}

uint64_t TapFile::failures(const std::string &peer, int status) const {
  CHECK(link(peer) != 0);
  return word(link(peer) + 32 + 8 * static_cast<size_t>(-status - 1));
}

std::vector<TapFile::Record> TapFile::records(size_t offset, size_t count) const {
  std::vector<Record> found;
  for (size_t at = offset; at < offset + count * 192; at += 192) {
    uint64_t ticket = word(at);
    if (ticket <= 1) continue;
    uint64_t flags = word(at + 48);
    Record record{text(linkSection.at(word(at + 8) % 256) + 256, 256),
                  {mapped + at + 64, std::min<size_t>(128, flags >> 16)},
                  word(at + 16),
                  word(at + 32) - word(at + 24),
                  word(at + 40),
                  static_cast<int>(flags % 256),
                  -static_cast<int>(flags / 256 % 256)};
    std::atomic_thread_fence(std::memory_order_acquire);
    if (word(at) == ticket) found.push_back(record);
  }
  return found;
}

// Runs the tests whose names hold the argument.
int main(int count, char **arguments) {
  home.assign(arguments[0], strrchr(arguments[0], '/') + 1);
  int passed = 0;
  int failed = 0;
  for (const Test &test : tests()) {
    if (count > 1 && strstr(test.name, arguments[1]) == nullptr) continue;
    work = home + "folder.XXXXXX";
    CHECK(mkdtemp(work.data()) != nullptr);
    work += '/';
    errorFile = memfd_create("errors", 0);
    int child = fork();
    if (child == 0) {
      alarm(300);
      dup2(errorFile, STDERR_FILENO);
      setenv("WEIR_TAP_DIR", work.c_str(), 1);
      test.run();
      exit(0);
    }
    int status = awaitChild(child);
    passed += status == 0 ? 1 : 0;
    if (status != 0 && status != SKIPPED) {
      failed++;
      dprintf(1, "FAILED %s, with status %d\n%s", test.name, status, said().c_str());
    }
    close(errorFile);
    for (const std::string &file : files()) unlink(file.c_str());
  }
  dprintf(1, "%d %d\n", passed, failed);
  return failed == 0 && passed > 0 ? 0 : 1;
}
