package io.weir.cli.run;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.weir.cli.collect.CollectCommand;
import io.weir.cli.common.ExportOptions;
import io.weir.cli.common.Messages;
import io.weir.cli.fleet.EngineReader;
import io.weir.collector.Collector;
import io.weir.collector.kind.CollectorSettings;
import io.weir.core.Configuration;
import io.weir.core.CoreSettings;
import io.weir.core.ExporterHost;
import io.weir.core.ExporterStatus;
import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;

/**
 * The collector of {@code weir run}, which exports until the supervisor says that all has ended.
 */
final class RunCollector {
  static final String FOLDER = "WEIR_TAP_DIR";

  private static final Setting<String> PORT = Setting.text(ExportOptions.PORT_SETTING, "", "");
  private static final long LONGEST_PAUSE = SECONDS.toNanos(10);

  private final Problems problems = new Problems("io.weir.cli");
  private final CountDownLatch commandEnded = new CountDownLatch(1);
  private final Configuration settings;
  private final List<EngineReader> engines;
  private final Duration linger;
  private final PrintWriter err;
  private final Path folder;

  // Written by collect; read by the thread that listens to the supervisor.
  private volatile @Nullable ExporterHost running;

  RunCollector(
      Configuration settings, List<EngineReader> engines, Duration linger, PrintWriter err) {
    this.settings = settings;
    this.engines = engines;
    this.linger = linger;
    this.err = err;
    // An option can override the setting, but this variable is what the tap was given.
    this.folder =
        CollectorSettings.TAP_DIR
            .parse(settings.environment().getOrDefault(FOLDER, ""), FOLDER)
            .orElseThrow()
            .toAbsolutePath();
  }

  /**
   * Exports once more for each byte from the supervisor. After a failure, such as a taken port, it
   * tries again, and the files keep the totals meanwhile.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The latch is its result.
  void runUntilEndOf(InputStream supervisor) throws InterruptedException {
    Executors.newSingleThreadExecutor()
        .submit(
            () -> {
              try {
                while (supervisor.read() >= 0) {
                  Optional.ofNullable(running).ifPresent(ExporterHost::flush);
                }
                return null;
              } finally {
                commandEnded.countDown();
              }
            });
    long start = System.nanoTime();
    long pause = SECONDS.toNanos(1);
    while (!collect(withPorts(System.nanoTime() - start))) {
      if (commandEnded.await(pause, NANOSECONDS)) {
        // No later try will come, so one exporter that cannot start must not hold back the rest.
        collect(settings.with(CoreSettings.STRICT.name(), "no"));
        return;
      }
      pause = Math.min(2 * pause, LONGEST_PAUSE);
    }
  }

  /** A restarted engine keeps the usual port, for which its last run may still be lingering. */
  private Configuration withPorts(long waitedNanos) {
    return waitedNanos < Setting.nanos(linger)
        ? settings.withDefault(PORT.name(), Integer.toString(ExportOptions.PORT))
        : settings;
  }

  /** Returns false if it could not start. */
  private boolean collect(Configuration chosen) throws InterruptedException {
    try (Collector collector = Collector.open(List.of(folder), chosen)) {
      ExporterHost host = CollectCommand.export(collector, engines, chosen);
      Instant ended;
      try (host) {
        collector.start();
        running = host;
        CollectCommand.announce(err, List.of(folder), host);
        host.status()
            .exporter("prometheus")
            .flatMap(ExporterStatus::endpoint)
            .ifPresent(this::point);
        awaitAgent(collector);
        commandEnded.await();
        ended = Instant.now();
        if (!linger.isZero()) {
          host.flush();
          NANOSECONDS.sleep(Setting.nanos(linger));
        }
      }
      LastWords.of(host.snapshot(), ended, host.status().exporter("history"))
          .forEach(line -> Messages.print(err, line));
      return true;
    } catch (IOException | IllegalStateException | SettingException e) {
      problems.warn(Messages.describe(e) + " The command runs, and the collector keeps trying.");
      return false;
    }
  }

  private void point(URI endpoint) {
    int port = endpoint.getPort();
    if (settings.origin(PORT).isEmpty() && port != ExportOptions.PORT) {
      problems.warn(
          "Port %s is taken, so this run is on %s. Have Prometheus scrape that too, and see it with: weir top %s"
              .formatted(ExportOptions.PORT, port, port));
    }
  }

  /** A command that ends with no agent may have crashed, so only one that goes on gets advice. */
  private void awaitAgent(Collector collector) throws InterruptedException {
    long start = System.nanoTime();
    while (collector.isEmpty() && !commandEnded.await(1, SECONDS)) {
      if (System.nanoTime() - start > EngineReader.TIME_TO_LOAD_A_MODEL) {
        problems.warn(
            "No NIXL agent has appeared. If the command has one, check that LD_PRELOAD reaches its"
                + " process: Ray's workers do not inherit it, and some libraries overwrite it.");
        return;
      }
    }
  }
}
