package io.weir.collector.kind;

import static java.lang.Long.parseLong;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What Linux's {@code /proc} says. Elsewhere, and of a process that is hidden, nothing is known.
 */
public final class Processes {
  private static final Path PROC = Path.of("/proc");

  private static final long OWN_NAMESPACE = ownNamespace();
  private static final long CLOCK_OFFSET_MICROS = ownClockOffset();

  private Processes() {}

  /** A process in the state "t" only waits for its tracer, as under strace at each call. */
  public static boolean isStopped(long pid) {
    return state(pid) == 'T';
  }

  /** Unlike the JDK, it takes a process that its parent has yet to reap for ended. */
  public static boolean isRunning(long pid) {
    return "ZX".indexOf(state(pid)) < 0;
  }

  private static char state(long pid) {
    String line = start(pid + "/stat", 1024);
    // The state follows the name, which is in parentheses and may hold any character.
    return line.isEmpty() ? 'X' : line.charAt(line.lastIndexOf(')') + 2);
  }

  /** Returns a process's title or program, and then arguments, which may be secret. */
  public static String commandLine(long pid) {
    return start(pid + "/cmdline", 256);
  }

  /**
   * Returns the processes of an engine from an agent's parent upwards: those that have the tap
   * loaded and run the parent's program, as a shell or init above them does not.
   *
   * @param agentStart a process that began later has only taken over the parent's id
   */
  public static List<ProcessHandle> engineAncestors(long parent, Instant agentStart) {
    // A second allows for the two clocks' rounding and drift.
    Instant latest = agentStart.plusSeconds(1);
    return Stream.iterate(
            ProcessHandle.of(parent), Optional::isPresent, it -> it.flatMap(ProcessHandle::parent))
        .map(Optional::orElseThrow)
        .takeWhile(it -> isOfEngine(it.pid(), parent))
        .takeWhile(it -> it.info().startInstant().filter(latest::isAfter).isPresent())
        .toList();
  }

  private static boolean isOfEngine(long pid, long parent) {
    try (Stream<String> mappings = Files.lines(PROC.resolve(pid + "/maps"), ISO_8859_1)) {
      return Files.isSameFile(PROC.resolve(pid + "/exe"), PROC.resolve(parent + "/exe"))
          && mappings.anyMatch(line -> line.contains("/libweir_tap"));
    } catch (IOException | UncheckedIOException goneOrHidden) {
      return false;
    }
  }

  /** Returns the start of a file under {@code /proc}, or nothing if it cannot be read. */
  private static String start(String file, int bytes) {
    try (InputStream in = Files.newInputStream(PROC.resolve(file))) {
      return new String(in.readNBytes(bytes), UTF_8);
    } catch (IOException gone) {
      return "";
    }
  }

  /** Returns how far this process's time namespace has moved {@link System#nanoTime}. */
  public static long clockOffsetMicros() {
    return CLOCK_OFFSET_MICROS;
  }

  private static long ownClockOffset() {
    // The first line gives the clock's name, seconds and nanoseconds.
    String[] words = start("self/timens_offsets", 128).split("\\s+", -1);
    return words.length < 3 ? 0 : parseLong(words[1]) * 1_000_000 + parseLong(words[2]) / 1000;
  }

  /** Returns whether the process ids of the namespace with this inode are the ones we see. */
  public static boolean isOwnNamespace(long inode) {
    return inode != 0 && inode == OWN_NAMESPACE;
  }

  private static long ownNamespace() {
    try {
      return (Long) Files.getAttribute(PROC.resolve("self/ns/pid"), "unix:ino");
    } catch (IOException | UnsupportedOperationException unknown) {
      return 0;
    }
  }

  /** Returns how many more files this process can open. */
  public static long freeDescriptors() {
    int limit = descriptorLimit();
    Path open = PROC.resolve("self/fd");
    try (Stream<Path> descriptors = Files.list(open)) {
      return Math.max(0, limit - descriptors.count());
    } catch (IOException e) {
      // Listing the descriptors takes one, so where they can be listed a failure means none is
      // left.
      return Files.isReadable(open) ? 0 : limit;
    }
  }

  /** Returns how many files this process may have open. */
  public static int descriptorLimit() {
    try {
      return Files.readAllLines(PROC.resolve("self/limits")).stream()
          .filter(line -> line.matches("Max open files +\\d{1,9} .*"))
          .map(line -> Integer.parseInt(line.split(" +", -1)[3]))
          .findFirst()
          .orElse(Integer.MAX_VALUE);
    } catch (IOException unknown) {
      return Integer.MAX_VALUE;
    }
  }
}
