package io.weir.core.internal.host;

import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.concurrent.TimeUnit;

/**
 * Lets the periodic exports of several exporters use one snapshot, where each would build its own.
 */
public final class SharedSnapshots {
  private static final long MAX_AGE = TimeUnit.MILLISECONDS.toNanos(100);

  /** A large snapshot is held weakly, so that sharing it costs no heap. */
  private record Taken(Reference<Snapshot> snapshot, long beganNanos) {}

  private final SnapshotSource source;
  private volatile Taken latest = new Taken(new WeakReference<>(null), 0);

  public SharedSnapshots(SnapshotSource source) {
    this.source = source;
  }

  SnapshotSource source() {
    return source;
  }

  /** Returns a snapshot that was begun after this time, and is fresh. */
  Snapshot takenAfter(long nanoTime, long now) {
    Taken taken = latest;
    Snapshot snapshot = taken.snapshot().get();
    if (snapshot == null
        || taken.beganNanos() - nanoTime <= 0
        || now - taken.beganNanos() > MAX_AGE) {
      snapshot = source.snapshot();
      latest = new Taken(new WeakReference<>(snapshot), now);
    }
    return snapshot;
  }
}
