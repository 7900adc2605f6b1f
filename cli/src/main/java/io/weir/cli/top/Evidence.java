package io.weir.cli.top;

import static java.util.Comparator.comparingDouble;
import static java.util.stream.Collectors.groupingBy;

import io.weir.cli.findings.Agent;
import io.weir.cli.findings.Backlog;
import io.weir.cli.findings.Fleet;
import io.weir.cli.findings.Link;
import io.weir.cli.findings.Traffic;
import io.weir.cli.top.Counts.Figure;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer.State;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** Puts what the endpoints say in the terms of the rules. A lost one's old figures stay out. */
final class Evidence {
  private Evidence() {}

  static Fleet of(List<Source> sources) {
    var agents = new ArrayList<Agent>();
    var links = new ArrayList<Link>();
    var unreachable = new TreeMap<String, String>();
    for (Source source : sources) {
      if (source.isLive()) {
        add(source, agents, links);
      } else if (source.isLost()) {
        unreachable.put(source.url(), source.problem());
      }
    }
    return new Fleet(agents, links, unreachable);
  }

  private static void add(Source source, List<Agent> agents, List<Link> links) {
    Map<Subject, List<Listed>> open =
        source.transfers().stream().filter(t -> t.is(State.OPEN)).collect(groupingBy(Listed::link));
    var owners = new HashMap<Subject, Agent>();
    // An agent comes before its peers.
    for (Series series : source.series()) {
      Subject subject = series.subject();
      Subject.Peer peer = subject.peer();
      if (peer == null) {
        Agent agent = agent(source.url(), series);
        owners.put(subject, agent);
        agents.add(agent);
      } else {
        links.add(
            new Link(
                Objects.requireNonNull(owners.get(subject.owner())),
                peer.backend(),
                peer.name(),
                series.info().getOrDefault(Labels.TRANSPORTS, ""),
                traffic(series.recent()),
                backlog(series.recent(), open.getOrDefault(subject, List.of()))));
      }
    }
  }

  private static Agent agent(String url, Series series) {
    var labels = new HashMap<>(series.info());
    boolean seesPeers = labels.remove(Reading.SEES_PEERS) != null;
    labels.putAll(series.subject().agent());
    Counts recent = series.recent();
    return new Agent(
        url,
        labels,
        state(recent),
        seesPeers,
        traffic(recent),
        (long) recent.known(Figure.EVENTS_LOST),
        recent.get(Figure.RING_FULL) > 0);
  }

  private static Agent.State state(Counts recent) {
    if (recent.get(Figure.ENDED) > 0) {
      return Agent.State.ENDED;
    }
    return recent.get(Figure.STOPPED) > 0 ? Agent.State.STOPPED : Agent.State.RUNNING;
  }

  private static Traffic traffic(Counts recent) {
    return new Traffic(
        (long) recent.known(Figure.TRANSFERS),
        (long) recent.known(Figure.ERRORS),
        recent.known(Figure.TX_BYTES) + recent.known(Figure.RX_BYTES),
        recent.known(Figure.MICROSECONDS),
        recent.known(Figure.POLL_GAP),
        recent.isPastBuckets(0.75) ? Double.NaN : recent.quantileMicros(0.75),
        recent.cause());
  }

  private static Backlog backlog(Counts recent, List<Listed> open) {
    return new Backlog(
        (long) recent.known(Figure.IN_FLIGHT),
        recent.known(Figure.LONGEST_WAIT),
        recent.get(Figure.UNPOLLED),
        open.stream().filter(t -> t.waitSeconds() > 0).mapToDouble(Listed::seconds).max().orElse(0)
            * 1e6,
        open.stream()
            .max(comparingDouble(Listed::waitSeconds).thenComparingDouble(Listed::seconds))
            .map(Listed::id)
            .orElse(""));
  }
}
