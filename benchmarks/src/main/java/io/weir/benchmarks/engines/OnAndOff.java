package io.weir.benchmarks.engines;

import io.weir.core.Telemetry;
import io.weir.spi.Metrics;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * Times one call with and without an adapter. A machine drifts by more than an adapter costs, so
 * the two take turns in short rounds, and each round gives a ratio of its own.
 */
final class OnAndOff {
  private static final int CALLS = 5;

  private OnAndOff() {}

  static Telemetry agent() {
    return Telemetry.builder("cost")
        .set("strict", "yes")
        .set("enable", "yes")
        .set("exporter", "prometheus")
        .set("prometheus.port", "0")
        .set("prometheus.local", "yes")
        .start();
  }

  /** Warms up for a time, and measures for as long again. */
  static void compare(String name, Duration time, Telemetry telemetry, Runnable on, Runnable off) {
    rounds(time, on, off);
    List<Round> rounds = rounds(time, on, off);
    List<Double> ratios = sorted(rounds.stream().map(round -> round.on / round.off).toList());
    // The ranks between which the true median lies, with 95% confidence.
    int middle = ratios.size() / 2;
    int spread = Math.min((int) Math.ceil(Math.sqrt(ratios.size())), middle - 1);
    System.out.printf(
        Locale.ROOT,
        "%s: %.0f us off, %+.1f%% on (%+.1f%% to %+.1f%%), in %,d rounds; %,d transfers recorded%n",
        name,
        sorted(rounds.stream().map(Round::off).toList()).get(middle) / 1000,
        100 * (ratios.get(middle) - 1),
        100 * (ratios.get(middle - spread) - 1),
        100 * (ratios.get(middle + spread) - 1),
        rounds.size(),
        telemetry.snapshot().sum(Metrics.PEER_REQUESTS));
  }

  private record Round(double on, double off) {}

  private static List<Round> rounds(Duration time, Runnable on, Runnable off) {
    List<Round> rounds = new ArrayList<>();
    for (long start = System.nanoTime(); System.nanoTime() - start < time.toNanos(); ) {
      // Each goes first in every other round.
      boolean onFirst = rounds.size() % 2 == 0;
      double first = nanosPerCall(onFirst ? on : off);
      double second = nanosPerCall(onFirst ? off : on);
      rounds.add(onFirst ? new Round(first, second) : new Round(second, first));
    }
    return rounds;
  }

  private static double nanosPerCall(Runnable call) {
    long start = System.nanoTime();
    for (int i = 0; i < CALLS; i++) {
      call.run();
    }
    return (System.nanoTime() - start) / (double) CALLS;
  }

  private static List<Double> sorted(List<Double> values) {
    return values.stream().sorted().toList();
  }
}
