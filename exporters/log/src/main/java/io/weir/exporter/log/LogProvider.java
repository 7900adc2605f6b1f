package io.weir.exporter.log;

import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Setting;
import io.weir.spi.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;

/** Provides the {@code log} exporter, for people with no monitoring stack. */
public final class LogProvider implements ExporterProvider.StartsOffline {
  static final Setting<Duration> INTERVAL =
      Setting.duration(
          "log.interval",
          "10s",
          ChronoUnit.SECONDS,
          Duration.ofMillis(100),
          "The time between two summary lines.");
  static final Setting<Optional<Path>> EVENTS =
      Setting.path("log.events", "A file to which raw events are appended as JSON Lines.");
  static final Setting<Integer> EVENTS_LIMIT =
      Setting.integer(
          "log.events.limit.mib",
          1024,
          1,
          Integer.MAX_VALUE,
          "The size in MiB past which the events file does not grow.");

  /** For {@link java.util.ServiceLoader}. */
  public LogProvider() {}

  @Override
  public String name() {
    return "log";
  }

  @Override
  public String description() {
    return "Logs rates, percentiles and errors on one line, and can write events as JSON Lines.";
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public List<Setting<?>> settings() {
    return List.of(INTERVAL, EVENTS, EVENTS_LIMIT);
  }

  @Override
  public Exporter create(ExporterContext context) throws IOException {
    Settings settings = context.settings();
    Optional<Path> path = settings.get(EVENTS);
    EventLines lines = null;
    if (path.isPresent() && context.agentName().isPresent()) {
      lines = new EventLines(context, path.get(), (long) settings.get(EVENTS_LIMIT) << 20);
    } else if (path.isPresent()) {
      context.warn(
          "log.events is ignored, because only a Java agent has raw events. For those in NIXL's"
              + " rings, run: weir inspect --format events");
    }
    return new LogExporter(context, settings.get(INTERVAL), lines);
  }
}
