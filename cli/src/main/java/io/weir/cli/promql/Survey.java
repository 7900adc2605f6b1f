package io.weir.cli.promql;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.groupingBy;

import io.weir.cli.promql.StoredTarget.Scrape;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Finds, with three light queries, which endpoints a Prometheus knew at a time. */
final class Survey {
  /** How long an endpoint that has fallen silent is remembered. */
  private static final long LOOKBACK_MILLIS = 300_000;

  /** The jobs that the alert rules take for Weir's. */
  private static final String WEIR_JOB = "(.+/)?weir";

  private final Map<Map<String, String>, StoredTarget> targets = new LinkedHashMap<>();
  private final PrometheusApi api;
  private final Selector selector;
  private final long atMillis;

  Survey(PrometheusApi api, Selector selector, long atMillis) {
    this.api = api;
    this.selector = selector;
    this.atMillis = atMillis;
  }

  /** Returns each endpoint once, with its sample times since some time before. */
  List<StoredTarget> targets(long watchMillis) throws IOException, InterruptedException {
    findTimes(watchMillis + LOOKBACK_MILLIS);
    countLinks();
    match(findScrapes());
    return withoutTwins();
  }

  private void findTimes(long rangeMillis) throws IOException, InterruptedException {
    String names =
        Selector.anyOf(
            Stream.of(Metrics.TX_BYTES, Metrics.RX_BYTES, Metrics.COLLECTOR_FILES)
                .map(it -> it.name()));
    api.query(
        "%s[%sms]".formatted(selector.matching("__name__", names), rangeMillis),
        atMillis,
        series ->
            targets
                .computeIfAbsent(series.target, it -> new StoredTarget(it, atMillis))
                .add(series));
  }

  private void countLinks() throws IOException, InterruptedException {
    api.query(
        "count without (peer, exported_peer) (last_over_time(%s%s[%sms]))"
            .formatted(Metrics.PEER_ERRORS.name(), selector, LOOKBACK_MILLIS),
        atMillis,
        series -> {
          StoredTarget target = targets.get(series.target);
          if (target != null) {
            target.rows += (long) series.value();
          }
        });
  }

  private Map<Map<String, String>, Scrape> findScrapes() throws IOException, InterruptedException {
    String jobs = Selector.anyOf(targets.values().stream().map(target -> target.label("job")));
    Selector ofJobs = selector.matching("job", jobs + "|" + WEIR_JOB);
    Map<Map<String, String>, Scrape> scrapes = new HashMap<>();
    // A removed target's series is marked stale, which only the second half looks past.
    api.query(
        "up%s or -1 + 0 * last_over_time(up%1$s[%sms])".formatted(ofJobs, LOOKBACK_MILLIS),
        atMillis,
        series -> {
          double up = series.value();
          Scrape scrape = up > 0 ? Scrape.UP : up == 0 ? Scrape.DOWN : Scrape.REMOVED;
          scrapes.merge(series.target, scrape, (a, b) -> a.compareTo(b) > 0 ? a : b);
        });
    return scrapes;
  }

  private void match(Map<Map<String, String>, Scrape> scrapes) {
    Map<String, List<StoredTarget>> byInstance =
        targets.values().stream().collect(groupingBy(target -> target.label("instance")));
    var sharedJobs = new TreeSet<String>();
    var unseen = new ArrayList<StoredTarget>();
    scrapes.forEach(
        (labels, scrape) -> {
          var bare = new StoredTarget(labels, atMillis);
          List<StoredTarget> known =
              byInstance.getOrDefault(bare.label("instance"), List.of()).stream()
                  .filter(target -> target.labels.entrySet().containsAll(labels.entrySet()))
                  .toList();
          known.forEach(target -> target.scrape = scrape);
          bare.scrape = scrape;
          if (known.isEmpty() && scrape == Scrape.DOWN) {
            unseen.add(bare);
          } else if (known.isEmpty() && scrape == Scrape.UP) {
            sharedJobs.add(bare.label("job"));
          }
        });
    // In a job that also scrapes other programs, a target that has long been down may be any.
    unseen.stream()
        .filter(it -> it.label("job").matches(WEIR_JOB) || !sharedJobs.contains(it.label("job")))
        .forEach(target -> targets.put(target.labels, target));
  }

  /** An agent that counted twice would outvote the others, and its peers' names would match two. */
  private List<StoredTarget> withoutTwins() throws IOException {
    List<StoredTarget> bestFirst =
        targets.values().stream()
            .filter(it -> it.scrape == Scrape.DOWN || atMillis - it.last() < LOOKBACK_MILLIS)
            .sorted(
                comparing((StoredTarget it) -> !it.isLive())
                    .thenComparing(it -> new TreeMap<>(it.labels).toString()))
            .toList();
    Map<Labels, StoredTarget> homes = new HashMap<>();
    var kept = new ArrayList<StoredTarget>();
    for (StoredTarget target : bestFirst) {
      if (!isTwin(target, homes)) {
        kept.add(target);
        target.agents.forEach(agent -> homes.putIfAbsent(agent, target));
      }
    }
    StoredTarget.nameAll(kept);
    return kept;
  }

  private boolean isTwin(StoredTarget target, Map<Labels, StoredTarget> homes) throws IOException {
    for (Labels agent : target.agents) {
      StoredTarget other = homes.get(agent);
      if (other == null) {
        continue;
      }
      boolean sameJob = other.original("job").equals(target.original("job"));
      boolean sameInstance = other.original("instance").equals(target.original("instance"));
      if (sameInstance && !sameJob) {
        return true;
      }
      // A process that pushes has a new instance after each restart.
      StoredTarget older = target.last() < other.last() ? target : other;
      StoredTarget newer = older == target ? other : target;
      if (older.last() < newer.times().first()) {
        older.scrape = older.scrape == Scrape.DOWN ? Scrape.DOWN : Scrape.REMOVED;
        continue;
      }
      // Two processes of a host may name their agents alike, as may two agents of one process.
      boolean namesake = sameJob && (!sameInstance || target.last() == other.last());
      if (!namesake && target.isLive()) {
        throw new IOException(
            "it has the agent %s twice, under %s and under %s; choose one with --selector"
                .formatted(agent, other.labelsUnlike(target), target.labelsUnlike(other)));
      }
    }
    return false;
  }
}
