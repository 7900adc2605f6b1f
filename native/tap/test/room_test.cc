// The tap shares a container's 64 MiB of /dev/shm with the engine.
#include <fcntl.h>
#include <ftw.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <map>

#include "engine.h"
#include "harness.h"

namespace {

constexpr int64_t MIB = 1 << 20;

int64_t freeBytes() {
  struct statvfs disk;
  CHECK(statvfs(folder().c_str(), &disk) == 0);
  return static_cast<int64_t>(disk.f_bavail * disk.f_frsize);
}

void engineTakes(int64_t bytes) {
  EQUAL(posix_fallocate(creat((folder() + "engine").c_str(), 0600), 0, bytes), 0);
}

// Returns the bytes that each tap file takes, in all folders.
std::map<std::string, int64_t> tapFiles() {
  static std::map<std::string, int64_t> found;
  found.clear();
  auto note = [](const char *path, const struct stat *status, int, FTW *place) {
    if (strstr(path + place->base, "weir.") != nullptr) found[path] = status->st_blocks * 512;
    return 0;
  };
  EQUAL(nftw(folder().c_str(), note, 4, FTW_PHYS), 0);
  return found;
}

int64_t taken() {
  int64_t sum = 0;
  for (const auto &[path, bytes] : tapFiles()) sum += bytes;
  return sum;
}

int wholeFiles() {
  int count = 0;
  for (const auto &[path, bytes] : tapFiles()) count += bytes >= FILE_BYTES ? 1 : 0;
  return count;
}

// It does not map the file: on tmpfs, that fills the holes again.
std::string contentOf(const std::string &path) {
  std::string content(FILE_BYTES, '\0');
  int descriptor = open(path.c_str(), O_RDONLY);
  EQUAL(read(descriptor, content.data(), content.size()), FILE_BYTES);
  close(descriptor);
  return content;
}

// Processes that each make an agent at the same instant, and are killed when this ends.
class Ranks {
 public:
  explicit Ranks(int count) {
    int start[2];
    int ready[2];
    CHECK(pipe(start) == 0 && pipe(ready) == 0);
    char sign = 0;
    for (int i = 0; i < count; i++) {
      children.push_back(fork());
      if (children.back() != 0) continue;
      dropCapabilities();
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      close(start[1]);
      EQUAL(read(start[0], &sign, 1), 0);
      Engine engine;
      engine.transfer();
      EQUAL(write(ready[1], "", 1), 1);
      for (;;) pause();
    }
    for (int end : {start[0], start[1], ready[1]}) close(end);
    for (int i = 0; i < count; i++) EQUAL(read(ready[0], &sign, 1), 1);
    close(ready[0]);
  }

  ~Ranks() {
    // A crash, unlike a kill that the tap sees, leaves their files as they are.
    for (int child : children) syscall(SYS_kill, child, SIGKILL);
    for (int child : children) EQUAL(awaitChild(child), -SIGKILL);
  }

 private:
  std::vector<int> children;
};

std::string useRun(const std::string &id) {
  std::string outer = folder() + "weir-run-" + id;
  std::string inner = outer + "/secret";
  CHECK(mkdir(outer.c_str(), 0711) == 0 && mkdir(inner.c_str(), 0700) == 0);
  setenv("WEIR_TAP_DIR", inner.c_str(), 1);
  return inner;
}

// As an entry point that has dropped root finds the folder of a run.
void startInUnlistedFolder(const std::string &inner, std::optional<Ranks> &ranks, int count) {
  CHECK(chmod(inner.c_str(), 0333) == 0);
  ranks.emplace(count);
  CHECK(chmod(inner.c_str(), 0700) == 0);
}

} // namespace

TEST(roomHoldsEightRanksThatCrashThreeTimesAndAllTheirTotals) {
  mountOnFolder("64m");
  engineTakes(30 * MIB);
  std::map<std::string, std::string> contents;
  for (int start = 1; start <= 4; start++) {
    Ranks ranks(8);
    EQUAL(tapFiles().size(), int64_t{8} * start);
    EQUAL(wholeFiles(), 8);
    CHECK(freeBytes() > 10 * MIB);
    for (const auto &[path, bytes] : tapFiles()) contents.emplace(path, contentOf(path));
  }
  for (const auto &[path, content] : contents) {
    struct stat status;
    CHECK(stat(path.c_str(), &status) == 0 && (status.st_mode & 0777) == 0440);
    CHECK(contentOf(path) == content);
  }
  EQUAL(said(), "");
}

TEST(roomOfADestroyedAgentComesBackAtOnce) {
  mountOnFolder("64m");
  for (int i = 0; i < 30; i++) Engine().transfer();
  CHECK(taken() < 2 * MIB && said().empty());
  EQUAL(files().size(), 30);
  for (const std::string &path : files()) EQUAL(TapFile(path).bytes("peer"), 100);
}

TEST(roomIsAtMostAQuarterForRanksThatStartTogether) {
  mountOnFolder("64m");
  Ranks ranks(20);
  CHECK(taken() <= 16 * MIB && wholeFiles() >= 6); // Rivals for the last place may all back out.
  Ranks next(1);
  Ranks last(1);
  EQUAL(wholeFiles(), 8);
  EQUAL(tapFiles().size(), wholeFiles());
  CHECK(said().find("no room") != std::string::npos);
}

TEST(roomNeverIncludesTheLastFourMebibytes) {
  mountOnFolder("64m");
  engineTakes(54 * MIB);
  Ranks together(8);
  Ranks later(1);
  CHECK(freeBytes() >= 4 * MIB && wholeFiles() > 0);
}

TEST(roomOnALargeDiskThatIsNearlyFullIsUsed) {
  mountOnFolder("320m");
  engineTakes(288 * MIB);
  Ranks ranks(8);
  CHECK(wholeFiles() == 8 && said().empty());
}

TEST(roomIsMadeByDeletingTheOldestEndedFilesButNoLiveOne) {
  mountOnFolder("64m");
  Engine oldest("live");
  for (int i = 0; i < 20; i++) Engine(std::to_string(i)).transfer();
  int64_t each = tapFiles().rbegin()->second;
  engineTakes(freeBytes() - 4 * MIB - tapFiles().begin()->second + 5 * each);
  Engine newest("new");
  std::string names;
  for (const auto &[path, bytes] : tapFiles()) names += std::string(&contentOf(path)[512]) + " ";
  EQUAL(names, "live 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 new ");
  CHECK(said().starts_with("weir tap: Room is short") && said().find('\n') == said().size() - 1);

  Engine refused; // Deleting all the rest would not help it.
  EQUAL(tapFiles().size(), 17);
}

TEST(roomOfAFileThatWasNeverFinishedComesBack) {
  mountOnFolder("64m");
  for (int i = 0; i < 12; i++) {
    std::string hidden = folder() + ".weir.1.1." + std::to_string(i);
    EQUAL(posix_fallocate(creat(hidden.c_str(), 0440), 0, FILE_BYTES), 0);
  }
  Engine engine;
  CHECK(files().size() == 1 && TapFile().locked());
}

TEST(roomIsSharedWithOtherRuns) {
  mountOnFolder("64m");
  useRun("1");
  std::optional<Ranks> first(5);
  useRun("2");
  Ranks second(5);
  CHECK(taken() <= 16 * MIB && wholeFiles() > 5);
  first.reset();
  int before = wholeFiles();
  setenv("WEIR_TAP_DIR", (folder() + "named").c_str(), 1);
  Ranks third(5);
  EQUAL(wholeFiles(), before);
  EQUAL(tapFiles().size(), before + 5);
}

TEST(roomInAFolderThatCannotBeListedHoldsEightRanks) {
  mountOnFolder("64m");
  engineTakes(30 * MIB);
  std::optional<Ranks> ranks;
  startInUnlistedFolder(useRun("1"), ranks, 8);
  CHECK(wholeFiles() == 8 && said().empty());
}

TEST(roomInAFolderThatCannotBeListedIsAtMostAQuarter) {
  mountOnFolder("64m");
  std::string inner = useRun("1");
  for (int i = 0; i < 20; i++) Engine().transfer();
  std::optional<Ranks> ranks;
  startInUnlistedFolder(inner, ranks, 20);
  CHECK(taken() <= 16 * MIB && wholeFiles() >= 6);
}
