package io.weir.cli.fleet;

import static java.util.Comparator.comparing;

import io.weir.cli.fleet.EndpointState.Remarks;
import io.weir.findings.Fleet;
import io.weir.findings.Notes;
import io.weir.findings.Rules;
import io.weir.findings.Thresholds;
import io.weir.spi.Finding;
import io.weir.spi.Finding.Kind;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import io.weir.spi.Text;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;

/**
 * What the rules make of some endpoints.
 *
 * @param fleet those that have answered, or failed to
 * @param findings the gravest first
 * @param blindSpots printable sentences on what cannot be seen of it, or through its source
 */
public record Diagnosis(
    List<EndpointState> sources, Fleet fleet, List<Finding> findings, List<String> blindSpots) {
  /** The findings that may rest on a list of transfers, or on a link's age and past. */
  private static final List<Kind> HIDDEN_FROM_PROMETHEUS =
      List.of(Kind.FAILING, Kind.UNDELIVERED, Kind.SLOW_PEER, Kind.SLOW_AGENT, Kind.LEAK);

  public static Diagnosis of(List<EndpointState> sources, Thresholds thresholds) {
    var fleet =
        new Fleet(
            sources.stream()
                .filter(it -> it.isLive() || it.isLost())
                .map(EndpointState::observed)
                .toList());
    List<Finding> found = Rules.findings(fleet, thresholds);
    var blindSpots = new ArrayList<>(Notes.blindSpots(fleet));
    Remarks remarks = sources.isEmpty() ? null : sources.get(0).remarks();
    if (remarks != null) {
      blindSpots.addAll(remarks.notes());
      found = found.isEmpty() ? ofHosts(sources) : found;
    }
    return new Diagnosis(sources, fleet, found, blindSpots);
  }

  /** Returns the blind spots, and the alarms of each endpoint's own health. */
  public List<String> caveats() {
    var caveats = new ArrayList<>(blindSpots);
    for (EndpointState source : sources) {
      HealthNote.of(List.of(source)).stream()
          .filter(HealthNote::alarming)
          .forEach(note -> caveats.add(source.url() + " reports: " + note.text() + "."));
    }
    return caveats;
  }

  /** In place of an all-clear, returns what the hosts find by figures that a Prometheus lacks. */
  private static List<Finding> ofHosts(List<EndpointState> hosts) {
    var found = new ArrayList<Finding>();
    for (EndpointState host : hosts.stream().filter(EndpointState::isLive).toList()) {
      for (Point point : host.points(Metrics.FINDING_INFO).filter(it -> it.value() > 0).toList()) {
        String culprit = point.labels().get(Labels.CULPRIT).orElse("");
        String evidence =
            "%s is named by %s, which sees more than Prometheus holds."
                .formatted(Text.printable(culprit), Text.printable(host.url()));
        String advice = "Read that host's /findings or its history for the evidence.";
        HIDDEN_FROM_PROMETHEUS.stream()
            .filter(kind -> point.labels().containsAll(Labels.of(Labels.FINDING, kind.label())))
            .forEach(kind -> found.add(new Finding(kind, culprit, evidence, advice)));
      }
    }
    var culprits = new HashSet<String>();
    found.sort(comparing(Finding::kind).thenComparing(Finding::culprit));
    return found.stream().filter(finding -> culprits.add(finding.culprit())).toList();
  }
}
