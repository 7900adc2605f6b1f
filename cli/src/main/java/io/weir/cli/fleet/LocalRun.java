package io.weir.cli.fleet;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.toSet;

import io.weir.spi.Finding;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A {@code weir run} that shares our loopback, as Linux's {@code /proc} shows it.
 *
 * @param pid that of its supervisor
 * @param ports those on which its collector listens
 */
record LocalRun(long pid, List<Integer> ports) {
  private static final Path OWN_NETWORK = Path.of("/proc/self/net");
  private static final String LISTENING = "0A";

  static List<LocalRun> all() {
    List<LocalRun> runs = new ArrayList<>();
    for (ProcessHandle process : ProcessHandle.allProcesses().toList()) {
      try {
        if (isSupervisor(folderOf(process))) {
          runs.add(new LocalRun(process.pid(), portsOf(process)));
        }
      } catch (IOException ignored) {
        // The process has ended, or this is not Linux.
      }
    }
    return runs;
  }

  /** Returns the finding for a run that serves on no port. */
  Finding blindness() {
    String name = "weir run (pid " + pid + ")";
    return new Finding(
        Finding.Kind.BLIND,
        name,
        "A " + name + " on this machine serves on no port, so its agents are unseen.",
        "Its log says why. If its port is taken, give it another with --port. To judge only the"
            + " others, name their ports.");
  }

  private static boolean isSupervisor(Path process) throws IOException {
    String command = Files.readString(process.resolve("cmdline"), ISO_8859_1);
    // With --hold, the same program only waits for a last export.
    return command.matches("(?s)[^\0]*/lib/weir-run\0(?!--hold).+")
        && Files.isSameFile(process.resolve("net/tcp"), OWN_NETWORK.resolve("tcp"));
  }

  /** The sockets of another user's process are hidden, so there all of that user's count. */
  private static List<Integer> portsOf(ProcessHandle supervisor) throws IOException {
    boolean hidden = !Files.isReadable(folderOf(supervisor).resolve("fd"));
    String user = Files.getAttribute(folderOf(supervisor), "unix:uid").toString();
    Set<String> open = supervisor.descendants().flatMap(LocalRun::openFiles).collect(toSet());
    List<Integer> ports = new ArrayList<>();
    for (Path table : List.of(OWN_NETWORK.resolve("tcp"), OWN_NETWORK.resolve("tcp6"))) {
      for (String line : Files.exists(table) ? Files.readAllLines(table) : List.<String>of()) {
        // The cells are a number, the local and the remote address, the state, and so on.
        String[] cells = line.strip().split(" +", -1);
        boolean isOurs =
            hidden ? cells[7].equals(user) : open.contains("socket:[" + cells[9] + "]");
        if (isOurs && cells[3].equals(LISTENING)) {
          ports.add(Integer.parseInt(cells[1].substring(cells[1].indexOf(':') + 1), 16));
        }
      }
    }
    return ports;
  }

  private static Stream<String> openFiles(ProcessHandle process) {
    try (Stream<Path> descriptors = Files.list(folderOf(process).resolve("fd"))) {
      return descriptors.map(LocalRun::target).toList().stream();
    } catch (IOException goneOrHidden) {
      return Stream.empty();
    }
  }

  private static String target(Path descriptor) {
    try {
      return Files.readSymbolicLink(descriptor).toString();
    } catch (IOException closed) {
      return "";
    }
  }

  private static Path folderOf(ProcessHandle process) {
    return Path.of("/proc/" + process.pid());
  }
}
