package io.weir.cli.fleet;

import static io.weir.cli.common.TerminalText.count;
import static java.util.Comparator.comparing;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.stream.Collectors.toMap;

import io.weir.cli.fleet.EndpointState.Remarks;
import io.weir.cli.promql.PrometheusApi;
import io.weir.cli.promql.Selector;
import io.weir.cli.promql.StoredFleet;
import io.weir.cli.promql.StoredTarget;
import io.weir.cli.promql.StoredTarget.Scrape;
import io.weir.findings.ObservedAgent;
import io.weir.spi.Agent;
import io.weir.spi.Problems;
import io.weir.spi.Text;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A Prometheus, read as the endpoints that it holds now, or held at a time. */
record PrometheusSource(PrometheusApi api, Selector selector, @Nullable Instant at)
    implements Source {
  @Override
  public void follow(Watch watch, Consumer<List<EndpointState>> latest)
      throws InterruptedException {
    long answered = System.nanoTime();
    List<EndpointState> states = List.of();
    while (true) {
      long start = System.nanoTime();
      try {
        states = read(watch.interval, states);
        answered = System.nanoTime();
      } catch (IOException | RuntimeException | OutOfMemoryError e) {
        // One server that fails is one finding, and says nothing of the endpoints behind it.
        states = List.of(lost(Problems.describe(e), answered));
      }
      latest.accept(states);
      Remarks remarks = states.get(0).remarks();
      if (!watch.isEndless || (at != null && remarks != null)) {
        return;
      }
      // There is nothing new before the next sample. Others use that server too, so it also rests
      // for at least as long as it has worked.
      long pause = remarks == null ? 0 : remarks.interval().toNanos();
      NANOSECONDS.sleep(
          Math.max(Math.max(pause, watch.interval.toNanos()), System.nanoTime() - start));
    }
  }

  /** Returns each endpoint's state after a watch of at least this long, with its earlier trends. */
  List<EndpointState> read(Duration watch, List<EndpointState> before)
      throws IOException, InterruptedException {
    long settled = api.nowMillis() - StoredTarget.SETTLING_MILLIS;
    long atMillis = at == null ? settled : Math.min(settled, at.toEpochMilli());
    long now = System.nanoTime();
    List<StoredTarget> targets = new StoredFleet(api, selector).read(atMillis, watch.toMillis());
    Map<String, EndpointState> earlier =
        before.stream().collect(toMap(EndpointState::url, it -> it));
    var states = new ArrayList<EndpointState>();
    var removed = new ArrayList<String>();
    for (StoredTarget target : targets.stream().sorted(comparing(StoredTarget::name)).toList()) {
      EndpointState state =
          earlier
              .getOrDefault(target.name(), EndpointState.connecting(target.name(), now))
              .replayed(target.snapshots(), now - MILLISECONDS.toNanos(atMillis));
      if (target.scrape() == Scrape.DOWN) {
        states.add(state.lost("Prometheus fails to scrape it", now));
      } else if (target.isLive() || hasSaidAll(state)) {
        states.add(state);
      } else if (target.scrape() == Scrape.REMOVED) {
        removed.add(target.name());
      } else {
        Instant last = Instant.ofEpochMilli(target.last());
        states.add(state.lost("Prometheus has no sample of it after " + last, now));
      }
    }
    return withRemarks(states, Instant.ofEpochMilli(atMillis), targets, removed);
  }

  /** A collector that ends with its engine says so in its last sample, and what became of each. */
  private static boolean hasSaidAll(EndpointState state) {
    return !state.agents().isEmpty()
        && state.agents().stream().allMatch(agent -> agent.state() == Agent.State.ENDED);
  }

  private List<EndpointState> withRemarks(
      List<EndpointState> states, Instant time, List<StoredTarget> targets, List<String> removed)
      throws IOException {
    if (states.isEmpty()) {
      throw new IOException(
          "it has no agent%s at %s; check --selector and --at, and that Weir is scraped or pushes"
              .formatted(selector.matchers().isEmpty() ? "" : " with " + selector, time));
    }
    var notes = new ArrayList<String>();
    notes.add(
        ("This is what Prometheus held at %s. It has no single transfers, so their ids are"
                + " unknown. A host's own /findings has them.")
            .formatted(time.truncatedTo(ChronoUnit.SECONDS)));
    List<ObservedAgent> running =
        states.stream()
            .filter(EndpointState::isLive)
            .flatMap(state -> state.agents().stream())
            .filter(agent -> agent.state() != Agent.State.ENDED)
            .toList();
    List<ObservedAgent> young = running.stream().filter(it -> it.lastGain().isEmpty()).toList();
    if (!young.isEmpty()) {
      notes.add(
          "One sample is too few to judge the speed or the failures of %s, such as %s."
              .formatted(count(young.size(), "agent"), Text.printable(young.get(0).name())));
    }
    if (!young.isEmpty() && young.size() == running.size()) {
      // What the gauges show still counts, but there is no ground for an all-clear.
      String why = "it has only one sample of each agent in five minutes; wait for the next";
      states.add(lost(why, System.nanoTime()));
    }
    if (!removed.isEmpty()) {
      notes.add(
          "The last five minutes saw %s removed or replaced, such as %s. Look earlier with --at."
              .formatted(count(removed.size(), "endpoint"), removed.get(0)));
    }
    long watched = targets.stream().mapToLong(it -> it.last() - it.first()).max().orElse(0);
    Duration interval = Duration.ofMillis(StoredFleet.longestInterval(targets));
    var remarks = new Remarks(notes, Duration.ofMillis(watched), interval);
    return states.stream().map(state -> state.with(remarks)).toList();
  }

  private EndpointState lost(String why, long sinceNanos) {
    return EndpointState.connecting(toString(), sinceNanos).lost(why, System.nanoTime());
  }

  @Override
  public String toString() {
    return api.toString();
  }
}
