package io.weir.findings;

import static io.weir.findings.SimulatedFleet.ONSET;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Finding;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Fleets whose shape decides who is at fault. Three prefills, each on its own host, serve a decode.
 */
class ShapesTest {
  private final SimulatedFleet fleet = new SimulatedFleet(/* isTapped= */ true);
  private final SimulatedAgent decode = fleet.agent("decode", 0);
  private final List<SimulatedAgent> prefills =
      IntStream.rangeClosed(1, 3).mapToObj(i -> fleet.agent("prefill-" + i, i)).toList();
  private final List<SimulatedLink> links =
      prefills.stream().map(it -> fleet.connect(decode, it)).toList();

  @Test
  void deadNicIsItsAgentsFaultThoughALinkWithinItsHostWorks() {
    anotherDecodeReads();
    fleet.connect(decode, fleet.agent("neighbour", 0));
    links.forEach(link -> link.hangs = ONSET);

    assertThat(only("stuck decode").message())
        .contains("gets no answer from 3 peers", "Those peers serve others well", "its NIC")
        .doesNotContain("either end");
  }

  @Test
  void withNoOtherWitnessThreeSilentPeersPointToTheAgentAndBothEndsAreNamed() {
    links.forEach(link -> link.hangs = ONSET);

    assertThat(only("stuck decode").advice())
        .contains("either end", "prefill-1 (node-1", "prefill-3 (node-3");
  }

  @Test
  void agentsOfAHostThatHasLostItsNetworkAreOneWitnessAgainstAPeer() {
    SimulatedLink second = fleet.connect(fleet.agent("neighbour", 0), prefills.get(0));
    anotherDecodeReads();
    links.forEach(link -> link.hangs = ONSET);
    second.hangs = ONSET;

    assertThat(names()).containsExactly("stuck decode", "stuck neighbour");
  }

  @Test
  void agentThatIsSlowWithPeersThatServeOthersWellIsTheCulprit() {
    anotherDecodeReads();
    links.forEach(ShapesTest::alwaysSlow);

    only("slow_agent decode");
  }

  @Test
  void threeSlowPeersOfFourAreAllNamed() {
    fleet.connect(decode, fleet.agent("fast", 4));
    links.forEach(ShapesTest::alwaysSlow);

    assertThat(names())
        .containsExactly("slow_peer prefill-1", "slow_peer prefill-2", "slow_peer prefill-3");
  }

  @Test
  void chainOfWaitsLeadsToItsEnd() {
    fleet.connect(prefills.get(0), fleet.agent("store", 5)).hangs = ONSET;
    links.get(0).hangs = ONSET;

    assertThat(only("stuck store").evidence()).contains("from prefill-1", "In turn, decode waits");
  }

  @Test
  void twoThatWaitOnEachOtherAreOneFinding() {
    fleet.connect(prefills.get(0), decode).hangs = ONSET;
    links.get(0).hangs = ONSET;

    only("stuck prefill-1");
  }

  @Test
  void killedPeerHasDiedThoughNobodyAsksItAnyMore() {
    Fault.KILLED_PEER_NO_LONGER_ASKED.inject(fleet, links.get(1));

    assertThat(only("died prefill-2").evidence())
        .startsWith("prefill-2 (node-2, pid 7, worker) was killed or crashed")
        .contains("In the last minutes at least ");
  }

  @Test
  void peerThatWasToldToStopHasNotDied() {
    links.get(1).ends = ONSET - 1;
    prefills.get(1).freezes = ONSET;
    prefills.get(1).state = "ended";
    prefills.get(1).how = "exited";

    assertThat(names()).isEmpty();
  }

  @Test
  void twoHungPeersAreBothNamedHoweverUnevenTheirBacklogs() {
    links.get(0).rate = 500;
    links.get(1).rate = 2;
    links.subList(0, 2).forEach(link -> link.hangs = ONSET);

    assertThat(names()).containsExactly("stuck prefill-1", "stuck prefill-2");
  }

  @Test
  void peerOnAnotherHostWithTheAgentsOwnNameIsNoDisk() {
    fleet.connect(decode, fleet.agent("decode", 6)).hangs = ONSET;

    assertThat(only("stuck decode").message()).startsWith("decode (node-6").doesNotContain("disk");
  }

  @Test
  void largeTransfersThatAlwaysTakeLongAreNotStuck() {
    for (SimulatedLink link : links) {
      link.rate = 1;
      link.sizes = () -> 15e9;
      link.bytesPerSecond = 1e9;
    }

    assertThat(fleet.watch(60)).isEmpty();
  }

  private void anotherDecodeReads() {
    SimulatedAgent other = fleet.agent("other-decode", 7);
    prefills.forEach(prefill -> fleet.connect(other, prefill));
  }

  private static void alwaysSlow(SimulatedLink link) {
    link.slows = 0;
    link.slowFactor = 20;
  }

  private Finding only(String expected) {
    List<Finding> findings = fleet.watch(ONSET + 15);
    assertThat(findings).map(ShapesTest::name).containsExactly(expected);
    return findings.get(0);
  }

  private List<String> names() {
    return fleet.watch(ONSET + 15).stream().map(ShapesTest::name).toList();
  }

  private static String name(Finding finding) {
    return finding.kind().label() + " " + finding.culprit();
  }
}
