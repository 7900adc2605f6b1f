package io.weir.cli.fleet;

import static io.weir.cli.common.TerminalText.count;

import io.weir.findings.ObservedAgent;
import io.weir.spi.Agent;
import io.weir.spi.Finding;
import io.weir.spi.Finding.Kind;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import io.weir.spi.Text;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What a source has to say beside its snapshots, which lack single transfers and start times.
 *
 * @param notes printable sentences on what cannot be known through it
 * @param ofHosts what the hosts themselves find by what it lacks
 * @param watched the time that its samples span, which need not be the one asked for
 */
public record Remarks(List<String> notes, List<Finding> ofHosts, Optional<Duration> watched) {
  static final Remarks NONE = new Remarks(List.of(), List.of(), Optional.empty());

  /** The findings that may rest on a list of transfers, or on a link's age and past. */
  private static final List<Kind> HIDDEN =
      List.of(Kind.FAILING, Kind.UNDELIVERED, Kind.SLOW_PEER, Kind.SLOW_AGENT, Kind.LEAK);

  /** Returns those on a Prometheus, given the names of the targets that it no longer has. */
  static Remarks of(
      List<EndpointState> states, Instant at, Duration watched, List<String> removed) {
    List<EndpointState> live = states.stream().filter(EndpointState::isLive).toList();
    var notes = new ArrayList<String>();
    notes.add(
        ("This is what Prometheus held at %s. It has no single transfers, so their ids are"
                + " unknown. A host's own /findings has them.")
            .formatted(at.truncatedTo(ChronoUnit.SECONDS)));
    List<ObservedAgent> young = running(live).filter(agent -> agent.lastGain().isEmpty()).toList();
    if (!young.isEmpty()) {
      notes.add(
          "One sample is too few to judge the speed or the failures of %s, such as %s."
              .formatted(count(young.size(), "agent"), Text.printable(young.get(0).name())));
    }
    if (!removed.isEmpty()) {
      notes.add(
          "The last five minutes saw %s removed or replaced, such as %s. Look earlier with --at."
              .formatted(count(removed.size(), "endpoint"), Text.printable(removed.get(0))));
    }
    return new Remarks(
        notes, live.stream().flatMap(Remarks::ofHost).toList(), Optional.of(watched));
  }

  static Stream<ObservedAgent> running(List<EndpointState> states) {
    return states.stream()
        .filter(EndpointState::isLive)
        .flatMap(state -> state.agents().stream())
        .filter(agent -> agent.state() != Agent.State.ENDED);
  }

  private static Stream<Finding> ofHost(EndpointState host) {
    return host.snapshot().agents().stream()
        .flatMap(agent -> agent.figures().points(Metrics.FINDING_INFO))
        .filter(point -> point.value() > 0)
        .flatMap(
            point ->
                HIDDEN.stream()
                    .filter(kind -> kind.label().equals(label(point, Labels.FINDING)))
                    .map(kind -> finding(kind, label(point, Labels.CULPRIT), host.url())));
  }

  private static Finding finding(Kind kind, String culprit, String host) {
    return new Finding(
        kind,
        culprit,
        Text.printable(
            "%s is named by %s, which sees more than Prometheus holds.".formatted(culprit, host)),
        "Read that host's /findings or its history for the evidence.");
  }

  private static String label(Point point, String name) {
    return point.labels().get(name).orElse("");
  }
}
