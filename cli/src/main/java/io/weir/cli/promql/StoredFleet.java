package io.weir.cli.promql;

import static java.util.Comparator.comparingLong;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Reads the snapshots of all endpoints, in queries of a bounded size.
 *
 * <p>It asks for raw samples, whose times tell which belong to one snapshot. Rates or sums by the
 * server would lose those times: {@code increase} misses the first failure of each cause, and an
 * instant selector shows a pushed series for five minutes after it has gone.
 */
public record StoredFleet(PrometheusApi api, Selector selector) {
  /** The most agents and links that it reads. */
  private static final int MAX_ROWS = 150_000;

  /** About what a busy link takes on the heap, while its next readings replace its last. */
  private static final long BYTES_PER_ROW = 15_000;

  /** About 200,000 series with native histograms, and three times that with classic ones. */
  private static final int ROWS_PER_QUERY = 10_000;

  private static final List<String> PLACE =
      List.of("job", "instance", "exported_job", "exported_instance");

  /**
   * Returns each endpoint that was known at a time, with snapshots from at least a watch before.
   */
  public List<StoredTarget> read(long atMillis, long watchMillis)
      throws IOException, InterruptedException {
    List<StoredTarget> targets = new Survey(api, selector, atMillis).targets(watchMillis);
    chooseTimes(targets, watchMillis);
    List<StoredTarget> sampled =
        targets.stream()
            .filter(it -> it.last() > 0)
            .sorted(comparingLong(StoredTarget::first))
            .toList();
    checkSize(sampled);
    var batch = new ArrayList<StoredTarget>();
    long cost = 0;
    for (StoredTarget target : sampled) {
      if (!batch.isEmpty() && cost + target.cost(batch.get(0).first()) > ROWS_PER_QUERY) {
        fetch(batch);
        batch.clear();
        cost = 0;
      }
      batch.add(target);
      cost += target.cost(batch.get(0).first());
    }
    if (!batch.isEmpty()) {
      fetch(batch);
    }
    return targets;
  }

  /**
   * The rules compare what links have gained, and what one agent had sent with what another then
   * got. So all endpoints are watched for about as long, and each from before any other's end.
   */
  private static void chooseTimes(List<StoredTarget> targets, long watchMillis) {
    long firstEnd = regular(targets).mapToLong(StoredTarget::last).min().orElse(Long.MAX_VALUE);
    // Samples are never exactly an interval apart.
    long span = Math.max(watchMillis, longestInterval(targets) * 9 / 10);
    targets.forEach(it -> it.want(it.isLive() ? Math.min(firstEnd, it.last() - span) : it.last()));
  }

  /** Returns the milliseconds within which each endpoint that is still sampled has a new sample. */
  public static long longestInterval(List<StoredTarget> targets) {
    return regular(targets).mapToLong(StoredTarget::interval).max().orElse(0);
  }

  private static Stream<StoredTarget> regular(List<StoredTarget> targets) {
    return targets.stream().filter(it -> it.isLive() && it.times().size() > 1);
  }

  private static void checkSize(List<StoredTarget> targets) throws IOException {
    long rows = targets.stream().mapToLong(it -> it.rows).sum();
    String fewer = "choose a job or a cluster with --selector";
    String excess;
    if (rows > MAX_ROWS) {
      excess = "the limit is " + MAX_ROWS + "; " + fewer;
    } else if (rows * BYTES_PER_ROW > Runtime.getRuntime().maxMemory()) {
      excess = "the heap is too small; " + fewer + ", or set WEIR_JAVA_OPTS=-Xmx4g";
    } else if (targets.stream().mapToLong(it -> it.cost(it.first())).sum() > 2 * MAX_ROWS) {
      excess = "too many samples of each; watch for less time, or " + fewer;
    } else {
      return;
    }
    throw new IOException("it has " + rows + " agents and links, and " + excess);
  }

  private void fetch(List<StoredTarget> batch) throws IOException, InterruptedException {
    Selector series = selector.matching("__name__", Selector.anyOf(StoredReading.NAMES.stream()));
    for (String label : PLACE) {
      series = series.matching(label, Selector.anyOf(batch.stream().map(it -> it.label(label))));
    }
    Map<Map<String, String>, StoredReading> readings = new HashMap<>();
    batch.forEach(it -> readings.put(it.labels, new StoredReading(it.wanted)));
    long end = batch.stream().mapToLong(StoredTarget::last).max().orElseThrow();
    // A range leaves out its first millisecond.
    api.query(
        "%s[%sms]".formatted(series, end - batch.get(0).first() + 1),
        end,
        stored -> {
          StoredReading reading = readings.get(stored.target);
          if (reading != null) {
            reading.add(stored);
          }
        });
    for (StoredTarget target : batch) {
      target.snapshots = Objects.requireNonNull(readings.remove(target.labels)).snapshots();
    }
  }
}
