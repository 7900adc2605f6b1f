package io.weir.cli.doctor;

import static io.weir.cli.common.TerminalText.count;
import static io.weir.cli.common.TerminalText.titled;

import io.weir.cli.fleet.Diagnosis;
import io.weir.cli.fleet.EndpointState;
import io.weir.findings.Fleet;
import io.weir.findings.Notes;
import io.weir.findings.ObservedAgent;
import io.weir.spi.Agent;
import io.weir.spi.Figures;
import io.weir.spi.Finding;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import io.weir.spi.Text;
import io.weir.spi.Unit;
import io.weir.wire.FindingJson;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Tells what was found in a watch that was to take this time. */
record WatchReport(Diagnosis diagnosis, List<Finding> found, Duration time) implements Report {
  @Override
  public List<String> findings() {
    return found.stream()
        .flatMap(it -> Stream.of(titled(it.kind().title(), it.evidence()), titled("", it.advice())))
        .toList();
  }

  @Override
  public String json() {
    return FindingJson.of(found);
  }

  @Override
  public List<String> notes() {
    var notes = new ArrayList<>(diagnosis.caveats());
    diagnosis.sources().stream()
        .filter(EndpointState::isLive)
        .flatMap(source -> source.observed().all().stream())
        .forEach(host -> notes.addAll(errorsOfUnknownAge(host)));
    return notes;
  }

  /** The errors that an engine has counted at some unknown time make no finding. */
  private static List<String> errorsOfUnknownAge(ObservedAgent host) {
    Figures now = host.latest().figures();
    var notes = new ArrayList<String>();
    for (Point errors : now.points(Metrics.ENGINE_ERRORS).filter(it -> it.value() > 0).toList()) {
      Labels labels = errors.labels();
      Figures gained = host.lastGain().map(Agent::figures).orElse(Figures.EMPTY);
      if (gained.sum(Metrics.ENGINE_ERRORS, labels) == 0
          && now.points(Metrics.ENGINE_LAST_ERROR).noneMatch(it -> it.labels().equals(labels))) {
        String kind = labels.get(Labels.KIND).orElse("").replace('_', ' ');
        notes.add(
            Text.printable(
                "The engine %s has counted errors since it began (%s: %s), but none of these during the watch."
                    .formatted(labels.get(Labels.ENGINE).orElse(""), kind, errors.value())));
      }
    }
    return notes;
  }

  @Override
  public String summary() {
    Fleet fleet = diagnosis.fleet();
    List<ObservedAgent> agents = fleet.agents();
    long ended = agents.stream().filter(agent -> agent.state() == Agent.State.ENDED).count();
    String tooFew = Notes.hasTooFewTransfers(fleet) ? ", too few to judge speed or failures" : "";
    EndpointState.Remarks remarks = diagnosis.sources().get(0).remarks();
    return "%s%s in %s, among %s and %s at %s.%s"
        .formatted(
            found.isEmpty() ? "No finding" : count(found.size(), "finding"),
            diagnosis.caveats().isEmpty() ? "" : " that can be seen",
            Unit.SECONDS.format(
                (double) (remarks == null ? time : remarks.watched()).toMillis() / 1000),
            count(agents.size(), "agent") + (ended > 0 ? " (" + ended + " ended)" : ""),
            count(agents.stream().mapToInt(agent -> agent.links().size()).sum(), "link"),
            count(diagnosis.sources().size(), "endpoint"),
            found.isEmpty()
                ? " It saw " + count(Notes.transfers(fleet), "transfer") + tooFew + "."
                : "");
  }
}
