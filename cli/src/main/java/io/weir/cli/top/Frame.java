package io.weir.cli.top;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import io.weir.cli.findings.Finding;
import io.weir.cli.findings.Fleet;
import io.weir.cli.findings.Rules;
import io.weir.cli.findings.Thresholds;
import io.weir.cli.top.Names.Found;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * All that is known at one moment.
 *
 * @param rows the agents, each followed by its peers: first those that a finding touches, then the
 *     busiest, since a stuck one moves nothing and would sink out of sight
 * @param notes the health of all endpoints together
 */
record Frame(
    List<Source> sources,
    List<Finding> findings,
    Optional<String> blindSpot,
    List<Row> rows,
    List<Health.Note> notes,
    Names names,
    Thresholds thresholds) {
  private static final Comparator<Row> BUSIEST_FIRST =
      Comparator.comparingDouble((Row row) -> -known(row.bytesPerSecond()))
          .thenComparingDouble(row -> -known(row.total().bytes()))
          .thenComparing(Row::name);

  private record Family(boolean isTroubled, Row agent, List<Row> peers) {}

  static Frame of(List<Source> sources, Thresholds thresholds) {
    Fleet fleet = Evidence.of(sources);
    List<Finding> findings = Rules.findings(fleet, thresholds);
    var names = new Names(fleet);
    var health = new Health();
    sources.stream().filter(Source::isLive).forEach(source -> health.add(source.health()));
    List<Row> rows = rows(sources, names, findings.stream().map(Finding::culprit).collect(toSet()));
    return new Frame(
        sources, findings, Rules.blindSpot(fleet), rows, health.notes(), names, thresholds);
  }

  /** Returns whether any endpoint answers. */
  boolean isLive() {
    return sources.stream().anyMatch(Source::isLive);
  }

  private static List<Row> rows(List<Source> sources, Names names, Set<String> culprits) {
    var agents = new ArrayList<Found>();
    var peersOf = new IdentityHashMap<Series, List<Found>>();
    for (Source source : sources) {
      Map<Subject, List<Found>> families =
          source.series().stream()
              .map(series -> new Found(source, series))
              .collect(groupingBy(found -> found.series().subject().owner()));
      for (List<Found> family : families.values()) {
        // An agent comes before its peers.
        agents.add(family.get(0));
        peersOf.put(family.get(0).series(), family.subList(1, family.size()));
      }
    }
    Comparator<Row> order =
        Comparator.comparing((Row row) -> !isCulprit(row, culprits)).thenComparing(BUSIEST_FIRST);
    var families = new ArrayList<Family>();
    for (Row agent : names.rows(agents)) {
      List<Row> peers =
          names.rows(peersOf.getOrDefault(agent.series(), List.of())).stream()
              .sorted(order)
              .toList();
      boolean troubled =
          isCulprit(agent, culprits) || (!peers.isEmpty() && isCulprit(peers.get(0), culprits));
      families.add(new Family(troubled, agent, peers));
    }
    families.sort(
        Comparator.comparing((Family family) -> !family.isTroubled())
            .thenComparing(Family::agent, BUSIEST_FIRST));
    var rows = new ArrayList<Row>();
    for (Family family : families) {
      rows.add(family.agent());
      rows.addAll(family.peers());
    }
    return rows;
  }

  private static boolean isCulprit(Row row, Set<String> culprits) {
    Subject subject = row.series().subject();
    return culprits.contains(subject.peer() == null ? subject.agentName() : subject.peer().name());
  }

  private static double known(double value) {
    return Double.isNaN(value) ? 0 : value;
  }
}
