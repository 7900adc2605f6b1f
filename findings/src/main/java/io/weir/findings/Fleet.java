package io.weir.findings;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import io.weir.spi.Agent.State;
import io.weir.spi.Snapshot;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What some endpoints say, with each peer's name joined to the agent that has it. */
public final class Fleet {
  private final List<ObservedEndpoint> endpoints;
  private final List<ObservedAgent> agents;
  private final List<ObservedLink> links;
  private final Map<String, List<ObservedAgent>> inView;
  private final Map<String, List<ObservedAgent>> remembered;
  private final Map<ObservedLink, Party> farEnds = new HashMap<>();
  private final Map<Party, List<ObservedLink>> byFarEnd;
  private final Set<ObservedLink> local = new HashSet<>();

  /** Takes the endpoints that answer, and those that have failed to. */
  public Fleet(List<ObservedEndpoint> endpoints) {
    this.endpoints = endpoints;
    agents = agentsOf(/* answering= */ true).toList();
    inView = agents.stream().collect(groupingBy(ObservedAgent::name));
    remembered = agentsOf(/* answering= */ false).collect(groupingBy(ObservedAgent::name));
    // What an agent has open says nothing of its peers while it cannot run.
    links =
        agents.stream()
            .filter(agent -> agent.state() == State.RUNNING)
            .flatMap(agent -> agent.links().stream())
            .toList();
    for (ObservedLink link : links) {
      Party peer = find(link);
      farEnds.put(link, peer);
      if (!peer.host().isEmpty() && peer.host().equals(link.nearEnd().host())) {
        local.add(link);
      }
    }
    byFarEnd = links.stream().collect(groupingBy(this::farEnd));
  }

  /** Returns what one endpoint showed between two of its snapshots. */
  public static Fleet of(String endpoint, Snapshot earlier, Snapshot later) {
    return new Fleet(List.of(ObservedEndpoint.named(endpoint).follow(earlier, 1).follow(later, 1)));
  }

  private Stream<ObservedAgent> agentsOf(boolean answering) {
    return endpoints.stream()
        .filter(endpoint -> endpoint.problem().isEmpty() == answering)
        .flatMap(endpoint -> endpoint.agents().stream());
  }

  /** Returns every agent that is in view. */
  public List<ObservedAgent> agents() {
    return agents;
  }

  /** Returns the one agent of this name. A living one comes before those that it replaced. */
  public Optional<ObservedAgent> named(String name) {
    return Optional.ofNullable(theOne(inView, name, null));
  }

  private static @Nullable ObservedAgent theOne(
      Map<String, List<ObservedAgent>> byName, String name, @Nullable ObservedAgent asker) {
    ObservedAgent found = null;
    for (ObservedAgent agent : byName.getOrDefault(name, List.of())) {
      // A peer on another host may have the asker's own name.
      if (agent != asker && (found == null || found.state() == State.ENDED)) {
        found = agent;
      } else if (agent != asker && agent.state() != State.ENDED) {
        return null;
      }
    }
    return found;
  }

  private Party find(ObservedLink link) {
    if (link.isStorage) {
      return link.nearEnd();
    }
    ObservedAgent peer = theOne(inView, link.peer, link.agent());
    return peer != null
        ? Party.of(peer)
        : new Party(link.peer, theOne(remembered, link.peer, null), false);
  }

  List<ObservedEndpoint> endpoints() {
    return endpoints;
  }

  /** Returns the links of running agents. */
  List<ObservedLink> links() {
    return links;
  }

  Party farEnd(ObservedLink link) {
    return requireNonNull(farEnds.get(link));
  }

  Stream<Party> ends(ObservedLink link) {
    return Stream.of(link.nearEnd(), farEnd(link));
  }

  /** Returns whether both ends are known to be on one host. */
  boolean isLocal(ObservedLink link) {
    return local.contains(link);
  }

  /** Returns the links on which other agents have the same peer, in the same way. */
  Stream<ObservedLink> ofSamePeer(ObservedLink link) {
    return like(link, byFarEnd.getOrDefault(farEnd(link), List.of()));
  }

  /** Returns the links on which the same agent has other peers, in the same way. */
  Stream<ObservedLink> ofSameAgent(ObservedLink link) {
    return like(link, link.agent().links());
  }

  private static Stream<ObservedLink> like(ObservedLink link, List<ObservedLink> others) {
    return others.stream()
        .filter(other -> other != link && other.backend.equals(link.backend))
        .filter(other -> other.isClient == link.isClient)
        .filter(other -> !other.isStorage && !other.isMany());
  }

  /** Returns whether what ails a link would ail the other too. A dead NIC spares local links. */
  boolean canSpeakFor(ObservedLink other, ObservedLink link) {
    return isLocal(link) || !isLocal(other);
  }
}
