package io.weir.benchmarks.recording;

import java.util.Locale;
import org.openjdk.jmh.util.SampleBuffer;
import org.openjdk.jmh.util.Statistics;

/**
 * Times every call of one {@link Subject}, and prints the percentiles of each round. A time
 * includes one read of the clock.
 *
 * <p>JMH's sampling mode would time every 2^n-th call. A lane fills at such a period too, so an
 * iteration would see either only the calls that add up a batch, or none of them.
 */
final class Tail {
  private static final int CALLS = 10_000_000;
  private static final int WARM_UP_ROUNDS = 3;
  private static final int ROUNDS = 5;

  private Tail() {}

  public static void main(String[] arguments) {
    String name = arguments.length == 0 ? "recorder" : arguments[0];
    try (Subject subject = Subject.named(name)) {
      Subject.Writer writer = subject.writer();
      System.gc(); // An engine's metrics are old, as in TransferBenchmark.
      for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
        Statistics nanos = time(writer).getStatistics(1);
        if (round >= 0) {
          System.out.printf(
              Locale.ROOT,
              "%s, in ns: p50 %.0f, p99 %.0f, p99.9 %.0f, p99.99 %.0f%n",
              name,
              nanos.getPercentile(50),
              nanos.getPercentile(99),
              nanos.getPercentile(99.9),
              nanos.getPercentile(99.99));
        }
      }
    }
  }

  private static SampleBuffer time(Subject.Writer writer) {
    var workload = new Workload();
    var samples = new SampleBuffer();
    for (int call = 0; call < CALLS; call++) {
      long start = System.nanoTime();
      workload.writeNext(writer);
      samples.add(System.nanoTime() - start);
    }
    return samples;
  }
}
