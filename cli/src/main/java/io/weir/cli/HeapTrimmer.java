package io.weir.cli;

import io.weir.spi.Problems;
import io.weir.spi.RepeatingThread;
import java.util.concurrent.TimeUnit;

/**
 * Keeps the heap near the size of the live data. Newer JDKs' serial collector grows the old
 * generation to its limit before it collects there, and by default that limit is a sixth of the
 * machine's memory. No flag changes that, and G1 needs more CPU for a scrape.
 */
final class HeapTrimmer implements RepeatingThread.Step {
  // A few scrapes of a thousand links can double the heap within a second.
  private static final long PAUSE = TimeUnit.MILLISECONDS.toNanos(200);

  private final Runtime runtime = Runtime.getRuntime();
  private long trimmed = runtime.totalMemory();

  private HeapTrimmer() {}

  /** Starts it if the launcher, which chooses the collector, has asked for it. */
  static void startIfAsked() {
    if (Boolean.getBoolean("io.weir.cli.trim")) {
      new RepeatingThread("weir-heap", new Problems("io.weir.cli"), new HeapTrimmer()).start();
    }
  }

  @Override
  public long run() {
    if (runtime.totalMemory() > trimmed + trimmed / 4) {
      System.gc();
      trimmed = runtime.totalMemory();
    }
    return PAUSE;
  }
}
