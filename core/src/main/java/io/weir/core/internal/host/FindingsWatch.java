package io.weir.core.internal.host;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.weir.findings.Thresholds;
import io.weir.spi.Finding;
import io.weir.spi.Labels;
import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;

/**
 * Judges a host's source every few seconds and once more at its close, and logs what changes. It
 * reads the source and writes the log outside its monitor, since either may block.
 */
public final class FindingsWatch {
  private static final long LONGEST_PAUSE_NANOS = SECONDS.toNanos(5);
  private static final Duration TIME_TO_LOAD_A_MODEL = Duration.ofMinutes(15);

  /** A source in which no figure has changed is read less often, to keep an idle agent cheap. */
  private static final int IDLE_PAUSES = 3;

  private final Problems log = new Problems("io.weir.summary");
  private final SnapshotSource source;
  private final HostFindings findings;
  private final long pauseNanos;

  // Written under the monitor, and read by every snapshot without it.
  private volatile Snapshot verdict = Snapshot.builder().build();

  private boolean ended; // Guarded by the monitor.

  // Only the host's watch thread uses these.
  private final FindingFeed logged = new FindingFeed(this::standing, System::nanoTime);
  private long dueNanos;
  private int lastHash;

  public FindingsWatch(SnapshotSource source, Labels host, Duration stuck, Duration late) {
    this.source = source;
    var thresholds = new Thresholds(micros(stuck), micros(late), micros(TIME_TO_LOAD_A_MODEL));
    findings = new HostFindings(host, thresholds, Runtime.getRuntime().maxMemory());
    pauseNanos = Math.min(Setting.nanos(stuck) / 2, LONGEST_PAUSE_NANOS);
    dueNanos = System.nanoTime() + pauseNanos;
  }

  private static double micros(Duration duration) {
    return (double) Setting.nanos(duration) / 1000;
  }

  /** Takes a reading if one is due, and returns the time until the next. */
  public long judgeIfDue() {
    if (System.nanoTime() - dueNanos >= 0) {
      dueNanos = System.nanoTime() + pauseNanos; // In case the source throws.
      Snapshot reading = source.snapshot();
      judge(reading, /* isLast= */ false);
      int hash = reading.agents().hashCode();
      boolean isIdle = hash == lastHash && verdict.findings().isEmpty();
      lastHash = hash;
      dueNanos = System.nanoTime() + (isIdle ? IDLE_PAUSES : 1) * pauseNanos;
    }
    return dueNanos - System.nanoTime();
  }

  /** Takes the reading of a host that is closing. Only the first call counts. */
  public void judgeLast(Snapshot reading) {
    judge(reading, /* isLast= */ true);
  }

  private synchronized void judge(Snapshot reading, boolean isLast) {
    if (!ended) {
      ended = isLast;
      verdict = findings.next(reading, System.nanoTime(), isLast);
    }
  }

  /** Returns a snapshot of nothing but the findings and their series. */
  public Snapshot verdict() {
    return verdict;
  }

  /** Returns the findings that stand. */
  public List<Finding> standing() {
    return verdict.findings();
  }

  /** Logs each finding that has begun or ended since the last call. */
  public void logChanges() {
    logged.deliverAll(
        change -> {
          log.log(change.began() ? Level.WARNING : Level.INFO, change.message());
          return true;
        });
  }
}
