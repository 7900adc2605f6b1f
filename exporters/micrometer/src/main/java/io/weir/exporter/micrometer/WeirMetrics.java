package io.weir.exporter.micrometer;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.weir.spi.Problems;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import java.util.IdentityHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Publishes a source's metrics into a registry. As a Spring bean it is bound and closed for you.
 *
 * <pre>{@code
 * var metrics = new WeirMetrics(telemetry);
 * metrics.bindTo(registry);
 * }</pre>
 *
 * <p>Values are taken when the registry reads them. Once a second, a daemon thread adds meters for
 * series that have appeared and removes those of series that have retired. Any thread may call it.
 */
public final class WeirMetrics implements MeterBinder, AutoCloseable {
  private final Problems problems = new Problems(WeirMetrics.class.getPackageName());
  private final SnapshotSource source;
  private final IdentityHashMap<MeterRegistry, Binding> bindings = new IdentityHashMap<>();
  // While it runs it also keeps the meters' state reachable, which registries hold weakly.
  private @Nullable Thread follower;
  private boolean closed;

  /** Takes a {@code Telemetry}, or any other source. Nothing happens until it is bound. */
  public WeirMetrics(SnapshotSource source) {
    this.source = requireNonNull(source, "source");
  }

  /**
   * Registers a meter for each series. Binding a registry again, or after closing, adds nothing.
   */
  @Override
  public synchronized void bindTo(MeterRegistry registry) {
    if (closed) {
      return;
    }
    bindings.computeIfAbsent(registry, unused -> new Binding(registry, source, problems::warn));
    refresh();
    if (follower == null) {
      follower =
          new Thread(null, this::follow, "weir-micrometer", 0, /* inheritThreadLocals= */ false);
      follower.setDaemon(true);
      follower.start();
    }
  }

  /** Brings the meters and their values up to date now, as before a last publication. */
  public synchronized void refresh() {
    update();
    bindings.values().forEach(Binding::expireValues);
  }

  /** Removes the meters. Close a registry that pushes first, so that it sends their last values. */
  @Override
  public synchronized void close() {
    closed = true;
    bindings.values().forEach(Binding::close);
    bindings.clear();
    notifyAll();
  }

  private void update() {
    bindings.keySet().removeIf(MeterRegistry::isClosed);
    if (!bindings.isEmpty()) {
      Snapshot snapshot = source.snapshot();
      bindings.values().forEach(binding -> binding.update(snapshot));
    }
  }

  private void updateOrWarn() {
    try {
      update();
    } catch (RuntimeException | LinkageError e) {
      problems.warn(
          this, "Cannot update Weir's meters; trying again each second: " + Problems.describe(e));
    }
  }

  @SuppressWarnings("EmptyCatch")
  private synchronized void follow() {
    try {
      while (!bindings.isEmpty()) {
        wait(Binding.UPDATE_INTERVAL.toMillis());
        try {
          updateOrWarn();
        } catch (Error e) {
          // Were this thread to die, the meters would freeze at the next garbage collection. On a
          // full heap there is no way to report anything.
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      follower = null;
    }
  }
}
