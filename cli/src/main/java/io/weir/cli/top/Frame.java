package io.weir.cli.top;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import io.weir.cli.fleet.Diagnosis;
import io.weir.cli.fleet.EndpointState;
import io.weir.cli.fleet.HealthNote;
import io.weir.findings.ObservedAgent;
import io.weir.findings.Thresholds;
import io.weir.spi.Finding;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * All that is known at one moment.
 *
 * @param rows the agents, each followed by its peers: first those that a finding touches, then the
 *     busiest, since a stuck one moves nothing and would sink out of sight
 * @param notes the health of all endpoints together
 */
record Frame(
    List<EndpointState> sources,
    List<Finding> findings,
    List<String> blindSpots,
    List<TableRow> rows,
    List<HealthNote> notes,
    RowNames names,
    Thresholds thresholds) {
  private static final Comparator<TableRow> BUSIEST_FIRST =
      Comparator.comparingDouble((TableRow row) -> -known(row.bytesPerSecond()))
          .thenComparingDouble(row -> -known(row.moved()))
          .thenComparing(TableRow::name);

  static Frame of(List<EndpointState> sources, Thresholds thresholds) {
    Diagnosis it = Diagnosis.of(sources, thresholds);
    Set<String> culprits = it.findings().stream().map(Finding::culprit).collect(toSet());
    List<TableRow> rows = rows(sources, row -> culprits.contains(row.plainName()));
    var names = new RowNames(it.fleet());
    return new Frame(
        sources, it.findings(), it.blindSpots(), rows, HealthNote.of(sources), names, thresholds);
  }

  /** Returns whether any endpoint answers. */
  boolean isLive() {
    return sources.stream().anyMatch(EndpointState::isLive);
  }

  private static List<TableRow> rows(List<EndpointState> sources, Predicate<TableRow> isCulprit) {
    var distinctions = new HashMap<ObservedAgent, String>();
    sources.stream()
        .flatMap(source -> source.agents().stream())
        .collect(groupingBy(ObservedAgent::name))
        .forEach((name, namesakes) -> distinctions.putAll(RowNames.distinctions(namesakes)));
    Comparator<TableRow> order =
        Comparator.comparing((TableRow row) -> !isCulprit.test(row)).thenComparing(BUSIEST_FIRST);
    var groups = new ArrayList<List<TableRow>>();
    for (EndpointState source : sources) {
      for (ObservedAgent agent : source.agents()) {
        TableRow row = TableRow.of(source, agent, distinctions.getOrDefault(agent, ""));
        groups.add(Stream.concat(Stream.of(row), row.peers().sorted(order)).toList());
      }
    }
    // The first peer is a culprit if any is.
    groups.sort(
        Comparator.comparing((List<TableRow> group) -> group.stream().limit(2).noneMatch(isCulprit))
            .thenComparing(group -> group.get(0), BUSIEST_FIRST));
    return groups.stream().flatMap(List::stream).toList();
  }

  private static double known(double value) {
    return Double.isNaN(value) ? 0 : value;
  }
}
