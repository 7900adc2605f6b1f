package io.weir.findings;

import static io.weir.findings.Words.count;

import io.weir.spi.Agent.State;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What is nobody's fault, but keeps "no finding" from being taken for more than it is. */
public final class Notes {
  private Notes() {}

  /** Returns the living agents whose peers are unseen. */
  public static List<ObservedAgent> untapped(Fleet fleet) {
    return fleet.agents().stream()
        .filter(it -> !it.seesPeers() && it.state() != State.ENDED)
        .toList();
  }

  /** Returns printable sentences on what no rule can see, however long the fleet is watched. */
  public static List<String> blindSpots(Fleet fleet) {
    List<String> notes = new ArrayList<>();
    List<ObservedAgent> untapped = untapped(fleet);
    if (!untapped.isEmpty()) {
      notes.add(
          ("%s%s without the tap, so stuck transfers, dead or slow peers and late polling cannot"
                  + " be seen. To see them, start the engine with: weir run -- COMMAND")
              .formatted(
                  Party.of(untapped.get(0)).describe(),
                  untapped.size() == 1
                      ? " runs"
                      : " and " + count(untapped.size() - 1L, "other agent") + " run"));
    }
    var transports = new Transports(fleet);
    transports
        .localOverTcpLikeAll()
        .map(
            link ->
                ("Every link within a host has only TCP for %s memory, such as that of %s, where shared memory would be"
                        + " faster. Check UCX_TLS, and that the agents share /dev/shm and a process namespace.")
                    .formatted(
                        transports.joinsGpus(link) ? "GPU" : "host", link.nearEnd().describe()))
        .ifPresent(notes::add);
    fleet.endpoints().stream()
        .filter(endpoint -> endpoint.problem().isEmpty())
        .flatMap(endpoint -> endpoint.all().stream())
        .flatMap(host -> host.now.points(Metrics.ENGINE_UP))
        .filter(up -> up.value() == 0)
        .map(up -> Text.printable(Words.label(up, Labels.ENGINE)))
        .forEach(
            engine ->
                notes.add(
                    "The engine "
                        + engine
                        + " does not serve its own counters, so expired leases cannot be seen."));
    return notes;
  }

  /** Returns how many transfers ended while the fleet was watched. */
  public static long transfers(Fleet fleet) {
    return fleet.agents().stream().mapToLong(agent -> agent.traffic().ended()).sum();
  }

  /** Returns whether no link had enough transfers to be judged for its speed or its failures. */
  public static boolean hasTooFewTransfers(Fleet fleet) {
    return fleet.agents().stream()
        .flatMap(
            it ->
                it.links().isEmpty()
                    ? Stream.of(it.traffic())
                    : it.links().stream().map(ObservedLink::traffic))
        .allMatch(traffic -> traffic.ended() < UsualTimes.MIN_TRANSFERS);
  }
}
