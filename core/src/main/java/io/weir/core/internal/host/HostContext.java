package io.weir.core.internal.host;

import io.weir.core.internal.host.ExporterThread.Environment;
import io.weir.spi.ExporterContext;
import io.weir.spi.Labels;
import io.weir.spi.Problems;
import io.weir.spi.Settings;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** All that one exporter may ask of its host. */
final class HostContext implements ExporterContext {
  // The list of problems is bounded, so an exporter with a new text each time would silence it.
  private static final int MAX_WARNINGS = 20;

  private final Set<String> warnings = new HashSet<>();
  private final String name;
  private final Environment environment;
  private final ExporterHealth health;
  private final @Nullable Snapshot exported;

  HostContext(
      String name, Environment environment, ExporterHealth health, @Nullable Snapshot exported) {
    this.name = name;
    this.environment = environment;
    this.health = health;
    this.exported = exported;
  }

  @Override
  public Settings settings() {
    return environment.settings();
  }

  @Override
  public SnapshotSource source() {
    return environment.snapshots().source();
  }

  @Override
  public Labels labels() {
    return environment.labels();
  }

  @Override
  public Optional<Snapshot> alreadyExported() {
    return Optional.ofNullable(exported);
  }

  @Override
  public void warn(String message) {
    String text = message == null ? "Exporter " + name + " gave a warning with no text." : message;
    Problems problems = environment.problems();
    problems.warn(
        admits(text) ? text : "Exporter " + name + " has more warnings, which are not shown.");
  }

  private synchronized boolean admits(String text) {
    return warnings.contains(text) || (warnings.size() < MAX_WARNINGS && warnings.add(text));
  }

  @Override
  public void skipped(long events) {
    health.skipped(events);
  }

  @Override
  public void connected(boolean connected) {
    health.connected(connected);
  }
}
