package io.weir.cli.fleet;

import static java.util.Comparator.comparingLong;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.weir.cli.fleet.StoredTarget.Scrape;
import io.weir.cli.promql.Selector;
import io.weir.spi.Agent;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A Prometheus, read as the endpoints that it holds. One thread at a time.
 *
 * <p>It asks for raw samples, whose times tell which belong to one snapshot. Rates or sums by the
 * server would lose those times: {@code increase} misses the first failure of each cause, and an
 * instant selector shows a pushed series for five minutes after it has gone.
 */
final class PrometheusSource implements Source {
  /** The most agents and links that it reads. */
  private static final int MAX_ROWS = 150_000;

  /** About what a busy link takes on the heap, while its next readings replace its last. */
  private static final long BYTES_PER_ROW = 25_000;

  /** A scrape or push may be only partly stored for this long, as in remote write's batches. */
  static final long SETTLING_MILLIS = 5_000;

  /** About 200,000 series with native histograms, and three times that with classic ones. */
  private static final int ROWS_PER_QUERY = 10_000;

  /** This many samples of a series cost as much as its labels do. */
  private static final int SAMPLES_PER_ROW = 20;

  private static final List<String> PLACE =
      List.of("job", "instance", "exported_job", "exported_instance");

  /** An endpoint, and the samples that are wanted of it. */
  private record Order(StoredTarget target, StoredReading reading) {
    /** Returns its rows, weighed by the samples that a query from this time on gives of each. */
    long cost(long fromMillis) {
      long samples = (target.last() - fromMillis) / target.interval();
      return target.rows * (1 + samples / SAMPLES_PER_ROW);
    }
  }

  private final PrometheusApi api;
  private final Selector selector;
  private final @Nullable Instant at;

  private long longestInterval;

  // The time that is being read, by the server's clock and by System.nanoTime.
  private long atMillis;
  private long atNanos;

  PrometheusSource(PrometheusApi api, Selector selector, @Nullable Instant at) {
    this.api = api;
    this.selector = selector;
    this.at = at;
  }

  /** Returns each endpoint's state after a watch of at least this long, with its earlier trends. */
  List<EndpointState> read(Duration watch, List<EndpointState> before)
      throws IOException, InterruptedException {
    long settled = api.nowMillis() - SETTLING_MILLIS;
    atMillis = at == null ? settled : Math.min(settled, at.toEpochMilli());
    atNanos = System.nanoTime();
    List<StoredTarget> targets = Survey.of(api, selector, atMillis, watch.toMillis());
    Map<String, EndpointState> states = new TreeMap<>();
    targets.forEach(it -> states.put(it.name, EndpointState.connecting(it.name, atNanos)));
    before.forEach(it -> states.computeIfPresent(it.url(), (name, next) -> next.withRatesOf(it)));
    List<Order> orders = orders(targets, watch);
    for (List<Order> batch : batches(orders)) {
      fetch(batch);
      for (Order order : batch) {
        List<Snapshot> snapshots = order.reading().snapshots();
        states.computeIfPresent(order.target().name, (name, state) -> follow(state, snapshots));
      }
    }
    targets.forEach(it -> states.computeIfPresent(it.name, (name, state) -> judge(it, state)));
    List<String> removed =
        targets.stream().map(it -> it.name).filter(it -> !states.containsKey(it)).toList();
    long watched =
        orders.stream()
            .mapToLong(it -> it.target().last() - it.reading().firstMillis())
            .max()
            .orElse(0);
    return withRemarks(new ArrayList<>(states.values()), Duration.ofMillis(watched), removed);
  }

  /** Returns how soon there is something new to read. */
  Duration pause() {
    return at == null ? Duration.ofMillis(longestInterval) : Duration.ofDays(1);
  }

  /**
   * The rules compare what links have gained, and what one agent had sent with what another then
   * got. So all endpoints are watched for about as long, and each from before any other's end.
   */
  private List<Order> orders(List<StoredTarget> targets, Duration watch) throws IOException {
    List<StoredTarget> live =
        targets.stream().filter(it -> it.isLive(atMillis) && it.times().size() > 1).toList();
    longestInterval = live.stream().mapToLong(StoredTarget::interval).max().orElse(0);
    long firstEnd = live.stream().mapToLong(StoredTarget::last).min().orElse(atMillis);
    // Samples are never exactly an interval apart.
    long span = Math.max(watch.toMillis(), longestInterval * 9 / 10);
    var orders = new ArrayList<Order>();
    for (StoredTarget target : targets.stream().filter(it -> it.last() > 0).toList()) {
      long start = target.isLive(atMillis) ? Math.min(firstEnd, target.last() - span) : atMillis;
      orders.add(new Order(target, new StoredReading(target.timesSince(start))));
    }
    checkSize(orders);
    orders.sort(comparingLong(order -> order.reading().firstMillis()));
    return orders;
  }

  private static void checkSize(List<Order> orders) throws IOException {
    long rows = orders.stream().mapToLong(order -> order.target().rows).sum();
    long cost = orders.stream().mapToLong(it -> it.cost(it.reading().firstMillis())).sum();
    String fewer = "choose a job or a cluster with --selector";
    String excess;
    if (rows > MAX_ROWS) {
      excess = "the limit is " + MAX_ROWS + "; " + fewer;
    } else if (rows * BYTES_PER_ROW > Runtime.getRuntime().maxMemory()) {
      excess = "the heap is too small; " + fewer + ", or set WEIR_JAVA_OPTS=-Xmx4g";
    } else if (cost > 2 * MAX_ROWS) {
      excess = "too many samples of each; watch for less time, or " + fewer;
    } else {
      return;
    }
    throw new IOException("it has " + rows + " agents and links, and " + excess);
  }

  private static List<List<Order>> batches(List<Order> orders) {
    var batches = new ArrayList<List<Order>>();
    long from = 0;
    long cost = ROWS_PER_QUERY;
    for (Order order : orders) {
      cost += order.cost(from);
      if (cost > ROWS_PER_QUERY) {
        batches.add(new ArrayList<>());
        from = order.reading().firstMillis();
        cost = order.cost(from);
      }
      batches.get(batches.size() - 1).add(order);
    }
    return batches;
  }

  private void fetch(List<Order> batch) throws IOException, InterruptedException {
    Selector series =
        selector.matching("__name__", Selector.anyOf(StoredReading.NAMES.keySet().stream()));
    for (String label : PLACE) {
      series =
          series.matching(
              label, Selector.anyOf(batch.stream().map(it -> it.target().label(label))));
    }
    Map<Map<String, String>, StoredReading> readings = new HashMap<>();
    batch.forEach(order -> readings.put(order.target().labels, order.reading()));
    long end = batch.stream().mapToLong(order -> order.target().last()).max().orElseThrow();
    // A range leaves out its first millisecond.
    long range = end - batch.get(0).reading().firstMillis() + 1;
    api.query(
        "%s[%sms]".formatted(series, range),
        end,
        stored -> {
          StoredReading reading = readings.get(stored.target());
          if (reading != null) {
            reading.add(stored);
          }
        });
  }

  private EndpointState follow(EndpointState unread, List<Snapshot> snapshots) {
    EndpointState state = unread;
    for (Snapshot snapshot : snapshots) {
      long nanos = atNanos + snapshot.epochNanos() - MILLISECONDS.toNanos(atMillis);
      state = state.withRatesOf(unread).answered(snapshot, nanos, snapshots.size());
    }
    return state;
  }

  /** Returns what has become of an endpoint since its last sample, or null if it was removed. */
  private @Nullable EndpointState judge(StoredTarget target, EndpointState state) {
    if (target.scrape == Scrape.DOWN) {
      return state.lost("Prometheus fails to scrape it", atNanos);
    }
    if (target.isLive(atMillis) || hasSaidAll(state)) {
      return state;
    }
    String why = "Prometheus has no sample of it after " + Instant.ofEpochMilli(target.last());
    return target.scrape == Scrape.REMOVED ? null : state.lost(why, atNanos);
  }

  private List<EndpointState> withRemarks(
      List<EndpointState> states, Duration watched, List<String> removed) throws IOException {
    Instant time = Instant.ofEpochMilli(atMillis);
    if (states.isEmpty()) {
      String which = selector.matchers().isEmpty() ? "" : " with " + selector;
      throw new IOException(
          "it has no agent%s at %s; check --selector and --at, and that Weir is scraped or pushes"
              .formatted(which, time));
    }
    states.set(0, states.get(0).with(Remarks.of(states, time, watched, removed)));
    if (Remarks.running(states).findAny().isPresent()
        && Remarks.running(states).allMatch(agent -> agent.lastGain().isEmpty())) {
      // What the gauges show still counts, but there is no ground for an all-clear.
      String why = "it has only one sample of each agent in five minutes; wait for the next";
      states.add(EndpointState.connecting(toString(), atNanos).lost(why, atNanos));
    }
    return states;
  }

  /** A collector that ends with its engine says so in its last sample, and what became of each. */
  private static boolean hasSaidAll(EndpointState state) {
    return !state.agents().isEmpty()
        && state.agents().stream().allMatch(agent -> agent.state() == Agent.State.ENDED);
  }

  @Override
  public String toString() {
    return api.toString();
  }
}
