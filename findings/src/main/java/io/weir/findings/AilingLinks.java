package io.weir.findings;

import static io.weir.findings.Words.count;
import static io.weir.findings.Words.inBrackets;
import static io.weir.findings.Words.time;
import static java.util.Comparator.comparingLong;

import io.weir.findings.Symptom.Suspect;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Operation;
import io.weir.spi.Text;
import java.util.Collections;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/**
 * Adds up the links that share a symptom and a culprit, and puts their figures into words.
 *
 * @param isAgent whether the culprit is their agent, and not their peer
 */
record AilingLinks(Fleet fleet, Symptom symptom, List<ObservedLink> links, boolean isAgent) {
  String waiting() {
    ObservedLink oldest = Collections.max(links, comparingLong(ObservedLink::longestMicros));
    long open = Math.max(1, sum(it -> it.open));
    return " %s%s %s%s, %s %s%s."
        .formatted(
            count(open, "transfer"),
            from(),
            open == 1 ? "waits" : "wait",
            isAgent && !isStorage() ? "" : " on it",
            open == 1 ? "for" : "the oldest for",
            time(oldest.longestMicros()),
            Words.id(oldest.agent(), oldest.longestWaiting()));
  }

  String forgotten() {
    ObservedLink first = links.get(0);
    Optional<ListedTransfer> oldest = first.longestWaiting();
    long micros =
        oldest
            .map(it -> it.waitMicros() > 0 ? it.waitMicros() : it.micros())
            .orElse(first.waitMicros);
    return " Of %s, one has not moved for %s%s."
        .formatted(
            count(sum(it -> it.open), "open transfer"),
            time(micros),
            Words.id(first.agent(), oldest));
  }

  String givenUp() {
    long count = sum(it -> it.givenUp);
    return " %s%s were given up after %s each, and none completes%s."
        .formatted(
            count(count, "transfer"),
            from(),
            time(sum(it -> it.gained.sum(Metrics.PEER_GIVEN_UP_TIME)) / count),
            Words.id(links.get(0).agent(), links.get(0).longestWaiting()));
  }

  String handshakes() {
    Labels connect = Operation.CONNECT.labels();
    long hangs = links.get(0).now.sum(Metrics.PEER_IN_CALL, connect);
    Failures failed =
        Failures.of(
            links.stream()
                .flatMap(it -> it.now.points(Metrics.PEER_OPERATION_FAILURES))
                .filter(it -> it.labels().containsAll(connect)));
    return hangs > 0 && failed.count() == 0
        ? " A handshake%s has hung for %s.".formatted(from(), time(hangs))
        : " %s%s failed%s."
            .formatted(count(failed.count(), "handshake"), from(), inBrackets(failed.cause()));
  }

  String polls() {
    return " A transfer takes %s polls, which come %s apart."
        .formatted(
            Math.round(weighted(it -> it.meanPolls)), mean(ObservedLink::pollIntervalMicros));
  }

  boolean isStorage() {
    return symptom.suspect != Suspect.AGENT && links.stream().allMatch(it -> it.isStorage);
  }

  String either(String ofAPeer, String ofAnAgent) {
    return isAgent && !isStorage() ? ofAnAgent + " " + others() : ofAPeer;
  }

  /** Names the agents that suffer, unless the culprit is the only one. */
  String from() {
    return isAgent ? "" : " from " + others();
  }

  private Stream<Party> otherEnds() {
    return links.stream().map(link -> isAgent ? fleet.farEnd(link) : link.nearEnd()).distinct();
  }

  String others() {
    return links.get(0).isStorage && links.size() == 1
        ? "storage"
        : names(otherEnds(), isAgent ? "peers" : "agents");
  }

  String describeOthers() {
    List<String> all = otherEnds().map(Party::describe).toList();
    return all.size() <= 4
        ? String.join(" and ", all)
        : String.join(" and ", all.subList(0, 3)) + " and " + (all.size() - 3) + " more";
  }

  static String names(Stream<Party> parties, String plural) {
    List<Party> all = parties.distinct().toList();
    return all.size() == 1 ? Text.printable(all.get(0).name()) : all.size() + " " + plural;
  }

  long sum(ToLongFunction<ObservedLink> figure) {
    return links.stream().mapToLong(figure).sum();
  }

  DoubleSummaryStatistics range(ToDoubleFunction<ObservedLink> figure) {
    return links.stream().mapToDouble(figure).summaryStatistics();
  }

  long done() {
    return sum(link -> link.traffic().done());
  }

  /** Returns the mean of the links' means, by their numbers of transfers. */
  double weighted(ToDoubleFunction<ObservedLink> mean) {
    return links.stream()
            .mapToDouble(it -> mean.applyAsDouble(it) * (double) it.traffic().done())
            .sum()
        / (double) done();
  }

  String mean(ToDoubleFunction<ObservedLink> micros) {
    return time(weighted(micros));
  }

  String meanTime() {
    return mean(link -> link.traffic().meanMicros());
  }
}
