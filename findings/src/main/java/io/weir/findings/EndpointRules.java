package io.weir.findings;

import static io.weir.findings.Words.count;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.weir.spi.Finding;
import io.weir.spi.Finding.Kind;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import io.weir.spi.Text;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The findings about an endpoint itself, and about the engines whose own counters it reads. */
record EndpointRules(Fleet fleet, Thresholds thresholds, ObservedEndpoint endpoint) {
  /** Returns why nothing, or not everything, can be seen here. */
  Optional<Finding> sight() {
    if (endpoint.problem().isPresent()) {
      return finding(
          Kind.UNREACHABLE,
          "cannot be read: " + endpoint.problem().get() + "." + formerAgents(),
          "Check the process that serves it. Until then nothing is known of its agents.");
    }
    long unread =
        endpoint.all().stream().mapToLong(it -> it.now.sum(Metrics.COLLECTOR_UNREAD_TAPS)).sum();
    if (unread > 0) {
      return finding(
          Kind.BLIND,
          "has %s that it cannot read, so some agents are unseen."
              .formatted(count(unread, "tap file")),
          "Its collector's log gives the cause. Use the tap and the collector of one release.");
    }
    if (endpoint.all().stream().anyMatch(EndpointRules::isEnginesOwn)) {
      return fleet.agents().isEmpty()
          ? finding(
              Kind.BLIND,
              "is an engine's own port, which shows only its counters.",
              "Give the port of its weir run too.")
          : Optional.empty();
    }
    boolean mayBeLoading =
        thresholds.loadMicros() > 0
            && endpoint.all().stream()
                .allMatch(it -> it.ageMicros(it.now) < thresholds.loadMicros());
    if (!endpoint.agents().isEmpty() || mayBeLoading) {
      return Optional.empty();
    }
    return finding(
        Kind.BLIND,
        "answers, but has seen no agent.",
        "Unless its engine is still loading, see that it was started with weir run and that LD_PRELOAD reaches its workers.");
  }

  private static boolean isEnginesOwn(ObservedAgent host) {
    return host.now.has(Metrics.ENGINE_UP) && !host.now.has(Metrics.COLLECTOR_FILES);
  }

  private String formerAgents() {
    List<ObservedAgent> agents = endpoint.agents();
    return agents.isEmpty()
        ? ""
        : " It had %s%s."
            .formatted(
                Party.of(agents.get(0)).describe(),
                agents.size() > 1 ? " and " + count(agents.size() - 1L, "other agent") : "");
  }

  /** Returns a finding for each engine whose own counters have risen in the last minutes. */
  Stream<Finding> engineErrors() {
    if (endpoint.problem().isPresent()) {
      return Stream.empty();
    }
    return endpoint.all().stream()
        .flatMap(host -> host.now.points(Metrics.ENGINE_ERRORS).filter(it -> hasRisen(host, it)))
        .collect(groupingBy(it -> Words.label(it, Labels.ENGINE), TreeMap::new, toList()))
        .entrySet()
        .stream()
        .map(engine -> engineErrors(engine.getKey(), engine.getValue()));
  }

  private static boolean hasRisen(ObservedAgent host, Point counter) {
    // A collector says when a counter rose. The total that it first reads may be of any age.
    return (isEnginesOwn(host) && host.gained.sum(Metrics.ENGINE_ERRORS, counter.labels()) > 0)
        || host.now
            .points(Metrics.ENGINE_LAST_ERROR)
            .anyMatch(
                it ->
                    it.labels().equals(counter.labels())
                        && it.value() < Thresholds.LAST_MINUTES_MICROS);
  }

  private Finding engineErrors(String engine, List<Point> counters) {
    String counts =
        counters.stream()
            .map(it -> Words.label(it, Labels.KIND).replace('_', ' ') + ": " + it.value())
            .collect(joining(", "));
    boolean failed = counts.contains("failed");
    String evidence =
        "The engine %s counts errors that no link explains, also in the last minutes (%s)."
            .formatted(Text.printable(engine), Text.printable(counts));
    return new Finding(
        Kind.ENGINE_ERRORS,
        engine,
        evidence
            + endpoint.agents().stream()
                .limit(1)
                .map(it -> " It has " + Party.of(it).describe() + ".")
                .collect(joining()),
        failed
            ? "Read its log. A transfer that fails before any call is often a side channel's wrong host or port."
            : "Its blocks were freed before they were read. Look for a decode or a router that is late or drops requests.");
  }

  private Optional<Finding> finding(Kind kind, String predicate, String advice) {
    return Optional.of(
        new Finding(
            kind, endpoint.name(), Text.printable(endpoint.name()) + " " + predicate, advice));
  }
}
