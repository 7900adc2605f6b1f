package io.weir.cli;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.weir.core.Configuration;
import io.weir.core.ExporterHost;
import io.weir.nixl.Collector;
import io.weir.nixl.NixlSettings;
import io.weir.spi.Problems;
import io.weir.spi.Setting;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Collects a command's tap files for as long as the command runs. */
final class Companion {
  private static final Path MEMORY = Path.of("/dev/shm");
  private static final long LONGEST_PAUSE = MINUTES.toNanos(1);
  private static final long TIME_TO_LOAD_A_MODEL = MINUTES.toNanos(10);
  private static final long TIME_TO_SHUT_DOWN = SECONDS.toNanos(10);

  private final Problems problems = new Problems("io.weir.cli");
  private final Launcher command;
  private final Configuration settings;
  private final PrintWriter err;
  private final Path folder;
  private final boolean temporary;

  // Written by collect; read by the shutdown hook, which must let the last export finish.
  private volatile @Nullable ExporterHost host;

  Companion(Launcher command, Configuration settings, PrintWriter err) throws IOException {
    this.command = command;
    this.settings = settings;
    this.err = err;
    Optional<Path> named = settings.get(NixlSettings.TAP_DIR);
    temporary = named.isEmpty();
    folder = (temporary ? createFolder() : named.get()).toAbsolutePath();
  }

  private static Path createFolder() throws IOException {
    return Files.isWritable(MEMORY)
        ? Files.createTempDirectory(MEMORY, "weir-run")
        : Files.createTempDirectory("weir-run");
  }

  /**
   * Lets the command start unless a setting is bad. After any other failure, such as a port that
   * the last run still holds, it tries again; the files keep the totals meanwhile.
   */
  void run(Duration linger) throws InterruptedException {
    Runtime.getRuntime().addShutdownHook(new Thread(this::tidy, "weir-run-exit"));
    long pause = SECONDS.toNanos(1);
    do {
      try {
        collect(linger);
        return;
      } catch (IOException | IllegalStateException e) {
        problems.warn(Problems.describe(e) + " The command runs, and the collector keeps trying.");
        command.release(folder);
      }
      pause = Math.min(2 * pause, LONGEST_PAUSE);
    } while (!command.awaitEnd(pause));
  }

  private void collect(Duration linger) throws IOException, InterruptedException {
    try (Collector collector = Collector.open(List.of(folder), settings);
        ExporterHost started = CollectCommand.export(collector, settings)) {
      host = started;
      collector.start();
      Messages.print(err, "Collecting " + folder + " for " + CollectCommand.destinations(started));
      command.release(folder);
      awaitAgent(collector);
      command.awaitEnd(Long.MAX_VALUE);
      if (!linger.isZero()) {
        started.flush();
        NANOSECONDS.sleep(Setting.nanos(linger));
      }
    }
  }

  private void awaitAgent(Collector collector) throws InterruptedException {
    long start = System.nanoTime();
    while (collector.isEmpty()) {
      if (command.awaitEnd(SECONDS.toNanos(1))
          || System.nanoTime() - start > TIME_TO_LOAD_A_MODEL) {
        collector.snapshot(); // It looks at the folder once more.
        if (collector.isEmpty()) {
          Messages.print(
              err,
              "No NIXL agent has appeared. If the command has one, check that LD_PRELOAD reaches"
                  + " its process: Ray's workers do not inherit it, and some libraries overwrite it.");
        }
        return;
      }
    }
  }

  /** A signal may end the collector alone; the command's files then stay, for another. */
  private void tidy() {
    try {
      Optional.ofNullable(host).ifPresent(ExporterHost::close);
      if (temporary && command.awaitEnd(TIME_TO_SHUT_DOWN)) {
        try (Stream<Path> files = Files.list(folder)) {
          for (Path file : files.toList()) {
            Files.deleteIfExists(file);
          }
        }
        Files.delete(folder);
      }
    } catch (IOException | InterruptedException e) {
      problems.warn("Cannot delete " + folder + ": " + Problems.describe(e));
    }
  }
}
