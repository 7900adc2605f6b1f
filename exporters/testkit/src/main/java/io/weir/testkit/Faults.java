package io.weir.testkit;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;

/** Waits for a backend to come right. */
final class Faults {
  private Faults() {}

  /** Returns once there are none, or fails with the first few. */
  static void awaitNone(String what, Duration patience, Callable<List<?>> faults) throws Exception {
    long deadline = System.nanoTime() + patience.toNanos();
    while (true) {
      boolean last = System.nanoTime() - deadline > 0;
      try {
        List<?> found = faults.call();
        if (found.isEmpty()) {
          return;
        }
        if (last) {
          List<?> shown = found.subList(0, Math.min(10, found.size()));
          throw new AssertionError(what + ", " + found.size() + " in all: " + shown);
        }
      } catch (IOException e) {
        // The backend may not be listening, or the file may not exist, just yet.
        if (last) {
          throw e;
        }
      }
      Thread.sleep(20);
    }
  }
}
