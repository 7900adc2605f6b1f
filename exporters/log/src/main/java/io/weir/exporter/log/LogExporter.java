package io.weir.exporter.log;

import io.weir.spi.Deltas;
import io.weir.spi.EventCursor;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Logs what happened between two snapshots, and the totals at the end. The host logs the findings.
 */
final class LogExporter implements Exporter {
  // Unlike a plain logger, this shows the totals of an agent that is closed as the JVM exits.
  private static final Problems LOG = new Problems("io.weir.summary");

  private final Optional<String> agent;
  private final Duration interval;
  private final @Nullable EventLines lines;
  private final Deltas deltas = new Deltas();

  private @Nullable Snapshot previous;
  private long previousNanos = System.nanoTime();
  private boolean idle;

  LogExporter(ExporterContext context, Duration interval, @Nullable EventLines lines) {
    this.agent = context.agentName();
    this.interval = interval;
    this.lines = lines;
  }

  @Override
  public void export(Snapshot snapshot) throws IOException {
    long now = System.nanoTime();
    Summary added = Summary.since(deltas, snapshot, now - previousNanos);
    Summary summary = previous == null ? Summary.of(snapshot) : added;
    if (!summary.isIdle()) {
      log(summary, summary.rates());
      idle = false;
    } else if (!idle && now - previousNanos >= Setting.nanos(interval)) {
      // The moment between a flush and closing is too short to be called idle.
      log(summary, "idle");
      idle = true;
    }
    previous = snapshot;
    previousNanos = now;
    if (lines != null) {
      lines.reportMissed();
    }
  }

  private void log(Summary summary, String text) {
    long agents = summary.agents();
    LOG.log(Level.INFO, agent.orElse(agents + (agents == 1 ? " agent" : " agents")) + ": " + text);
  }

  @Override
  public Duration interval(Duration configured) {
    return interval;
  }

  @Override
  public boolean wantsEvents() {
    return lines != null;
  }

  @Override
  public void events(EventCursor events) throws IOException {
    if (lines != null) {
      lines.write(events);
    }
  }

  @Override
  public void close() throws IOException {
    try (lines) {
      if (previous != null) {
        Summary summary = Summary.of(previous);
        log(summary, summary.totals());
      }
    }
  }
}
