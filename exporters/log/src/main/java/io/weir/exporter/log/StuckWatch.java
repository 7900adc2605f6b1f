package io.weir.exporter.log;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.SnapshotSource;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.CountDownLatch;

/** Looks for stuck transfers on a thread of its own, since summaries may be hours apart. */
final class StuckWatch implements AutoCloseable {
  private static final long LONGEST_PAUSE_NANOS = Duration.ofSeconds(5).toNanos();

  private final Problems problems = new Problems("io.weir.summary");
  private final CountDownLatch closing = new CountDownLatch(1);
  private final Thread thread =
      new Thread(null, this::watch, "weir-log-stuck", 0, /* inheritThreadLocals= */ false);
  private final SnapshotSource source;
  private final StuckTransfers stuck;
  private final long pauseNanos;

  private StuckWatch(SnapshotSource source, long afterNanos) {
    this.source = source;
    this.stuck = new StuckTransfers(NANOSECONDS.toMicros(afterNanos), problems::log);
    this.pauseNanos = Math.min(afterNanos / 4, LONGEST_PAUSE_NANOS);
  }

  static StuckWatch start(SnapshotSource source, Duration after) {
    var watch = new StuckWatch(source, Setting.nanos(after));
    if (!after.equals(ChronoUnit.FOREVER.getDuration())) {
      watch.thread.setDaemon(true);
      watch.thread.start();
    }
    return watch;
  }

  /** Returns after a last look. */
  @Override
  public void close() {
    closing.countDown();
    try {
      thread.join();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  @SuppressWarnings("EmptyCatch")
  private void watch() {
    for (boolean last = false; !last; ) {
      try {
        last = closing.await(pauseNanos, NANOSECONDS);
        look();
      } catch (InterruptedException | Error e) {
        // Only closing ends this thread, and on a full heap there is no way to report anything.
      }
    }
  }

  private void look() {
    try {
      stuck.update(source.snapshot().transfers());
    } catch (RuntimeException | LinkageError e) {
      problems.warn(this, "Cannot look for stuck transfers: " + Problems.describe(e));
    }
  }
}
