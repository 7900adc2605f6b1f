package io.weir.findings;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Descriptor;
import io.weir.spi.Finding;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.testing.Sketch;
import io.weir.testing.Sketch.SketchedAgent;
import io.weir.testing.Sketch.SketchedLink;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** From two snapshots to the findings: each fault gives one, and each look-alike none. */
class RulesTest extends SketchedFleets {
  private static final Labels A = Labels.of(Labels.AGENT_NAME, "a");

  @Test
  void transferThatWaitsPastTheThresholdIsThePeersFault() {
    fleet.link("decode-0", "prefill-0").hangs(1, 9);
    assertThat(findings(fleet)).isEmpty();

    fleet.link("decode-0", "prefill-0").hangs(1, 11);
    only("stuck prefill-0");
  }

  @Test
  void stoppedAgentIsSeenAtTheEndOfALongWindow() {
    ObservedEndpoint host = ObservedEndpoint.named("host");
    for (int interval = 0; interval <= 5; interval++) {
      fleet.agent("decode-2").is(interval < 4 ? "running" : "stopped");
      host = host.follow(fleet.after(interval), 10);
    }

    assertThat(names(Rules.findings(new Fleet(List.of(host)), THRESHOLDS)))
        .containsExactly("stopped decode-2");
  }

  @Test
  void tenDecodesStuckOnAStoppedPrefillBlameItOnce() {
    fleet.agent("prefill-0").is("stopped");
    fleet.to("prefill-0").forEach(link -> link.hangs(4, 28));

    Finding finding = only("stuck prefill-0");

    assertThat(finding.evidence())
        .isEqualTo(
            "prefill-0 (node-3, pid 4711) is stopped. 40 transfers from 10 agents wait on it,"
                + " the oldest for 28.0 s (cmpl-9f2c).");
    assertThat(finding.advice()).contains("kill -CONT");
  }

  @Test
  void peerIsJoinedToItsLivingAgentAtAnotherEndpoint() {
    var decodes = new Sketch();
    decodes.link("decode-0", "far").hangs(1, 11);
    decodes.agent("far").is("ended");
    var prefills = new Sketch();
    prefills.agent("far").host = "node-9";

    var endpoints = new ArrayList<>(Fleet.of("a", decodes.after(0), decodes.after(1)).endpoints());
    endpoints.addAll(Fleet.of("b", prefills.after(0), prefills.after(1)).endpoints());

    assertThat(Rules.findings(new Fleet(endpoints), THRESHOLDS))
        .extracting(Finding::evidence)
        .containsExactly(
            "far (node-9, pid 4711) leaves transfers unfinished."
                + " 1 transfer from decode-0 waits on it, for 11.0 s (cmpl-9f2c).");
  }

  @Test
  void oneStuckLinkToAPeerThatServesOthersPointsToThePath() {
    fleet.link("decode-4", "prefill-1").hangs(2, 11);

    Finding finding = only("stuck prefill-1");

    assertThat(finding.evidence()).endsWith("It serves 9 agents well.");
    assertThat(finding.advice()).startsWith("Check the path between it and decode-4");
  }

  @Test
  void agentStuckWithPeersThatAllServeOthersIsItselfTheCulprit() {
    fleet.agent("decode-4").links().forEach(link -> link.hangs(2, 11));

    assertThat(only("stuck decode-4").evidence()).contains("gets no answer from 3 peers");
  }

  @Test
  void twoDeadPeersOfALoneAgentAreTwoCulprits() {
    Sketch small = Sketch.healthy(2, 1);
    small.agent("decode-0").links().forEach(link -> link.hangs(2, 11));

    assertThat(names(findings(small))).containsExactly("stuck prefill-0", "stuck prefill-1");
  }

  @Test
  void busyStorageHidesNoStuckPeerAndStuckStorageBlamesNoPeer() {
    fleet.link("decode-0", "decode-0").done = 100_000;
    fleet.link("decode-0", "prefill-2").hangs(1, 11);
    only("stuck prefill-2");

    Sketch other = Sketch.healthy(1, 2);
    other.link("decode-1", "decode-1").hangs(1, 11);
    assertThat(findings(other))
        .singleElement()
        .extracting(Finding::evidence)
        .asString()
        .startsWith("The posix storage of decode-1 (");
  }

  @Test
  void javaAgentNeedsNoPollsAndALongStreamThatMovesIsNotStuck() {
    fleet.agent("shuffle").tapped = false;
    SketchedLink stream = fleet.link("shuffle", "10.0.0.7").hangs(2, 900);
    stream.waited = 30;
    assertThat(names(findings(fleet))).isEmpty();

    stream.waited = 120_000;
    assertThat(only("stuck 10.0.0.7").evidence()).contains("2.00 min");
  }

  @Test
  void transferThatNobodyPollsBlamesItsAgent() {
    fleet.agent("decode-2").links().forEach(link -> link.hangs(3, 40).unpolled = 12_000);

    assertThat(only("polls_late decode-2").evidence())
        .contains("has not polled 9 open transfers with 3 peers for 12.0 s");
  }

  @Test
  void waitThatWasMostlyUnpolledIsNotYetAnyonesFault() {
    fleet.link("decode-2", "prefill-0").hangs(3, 12).unpolled = 9_000;

    assertThat(names(findings(fleet))).isEmpty();
  }

  @Test
  void agentThatPostsAndNeverPollsIsSeenByTheAgeOfItsTransfers() {
    SketchedLink link = fleet.link("decode-2", "prefill-0");
    link.done = 0;
    link.lists(transfer -> transfer.open(900_000_000, 0).id("leaked"));
    assertThat(names(findings(fleet))).isEmpty();

    link.hangs(100, 15).waited = 3_000;
    assertThat(names(findings(fleet))).as("some transfer is being polled").isEmpty();

    link.unpolled = 2_999;
    assertThat(only("polls_late decode-2").evidence()).contains("for 15.0 s");
  }

  @Test
  void leakedTransferAmongOthersThatEndIsNoFinding() {
    SketchedLink link = fleet.link("decode-2", "prefill-0").hangs(1, 30);
    link.unpolled = 30_000;
    link.done = 50;

    assertThat(names(findings(fleet))).isEmpty();
  }

  @Test
  void agentThatBlocksOnAStuckPeerIsNotBlamedForItsOtherLinks() {
    fleet.link("decode-2", "prefill-0").hangs(1, 30);
    fleet.link("decode-2", "prefill-1").hangs(1, 30).unpolled = 30_000;

    only("stuck prefill-0");
  }

  @ParameterizedTest
  @CsvSource({"running, 30, stuck", "stopped, 1, stopped"})
  void agentThatWaitsOnASickPeerIsNoWitnessThatItsOthersAreSlow(
      String state, int seconds, String finding) {
    fleet.agent("prefill-0").is(state);
    fleet.link("decode-2", "prefill-0").hangs(1, seconds);
    fleet.agent("prefill-x");
    fleet.link("decode-2", "prefill-x").takes(200, 5);
    assertThat(names(findings(fleet)))
        .containsExactly(finding + " prefill-0", "slow_peer prefill-x");

    fleet.link("decode-2", "prefill-1").takes(200, 5);
    fleet.link("decode-2", "prefill-2").takes(200, 5);
    only(finding + " prefill-0");
  }

  @Test
  void stoppedAgentIsOnlyThatAndOneSightOfItIsNotEnough() {
    SketchedAgent decode = fleet.agent("decode-2");
    decode.states[1] = "stopped";
    assertThat(names(findings(fleet))).isEmpty();

    decode.is("stopped");
    decode.links().forEach(link -> link.hangs(3, 40).unpolled = 39_000);
    only("stopped decode-2");
  }

  @Test
  void latePollerIsBlamedAndItsPeersAreNot() {
    fleet.agent("decode-3").links().forEach(link -> link.takes(900, 800));

    assertThat(only("polls_late decode-3").evidence())
        .endsWith("sees its transfers end up to 800 ms late. Its peers answer others in 7.00 ms.");
  }

  @Test
  void twoFaultsAtOnceAreTwoFindings() {
    fleet.agent("decode-3").links().forEach(link -> link.takes(900, 800));
    fleet.to("prefill-0").forEach(link -> link.hangs(4, 28));

    assertThat(names(findings(fleet))).containsExactly("stuck prefill-0", "polls_late decode-3");
  }

  @Test
  void killedPeerIsNamedWithTheCause() {
    fleet.agent("prefill-1").is("ended");
    fleet.to("prefill-1").forEach(link -> link.failed = 50);

    assertThat(only("failing prefill-1").evidence())
        .endsWith("has ended. 500 of 1000 transfers from 10 agents failed (remote_disconnect).");
  }

  @ParameterizedTest
  @CsvSource({"297,3,0", "296,3,1", "10,2,0", "0,1,1", "0,0,0"})
  void failuresCountByShareAndNumber(long done, long failed, int findings) {
    SketchedLink link = fleet.link("decode-0", "prefill-0");
    link.done = done;
    link.failed = failed;

    assertThat(findings(fleet)).hasSize(findings);
  }

  @Test
  void slowPeerIsNamedWithWhatItsFellowsTake() {
    fleet.to("prefill-2").forEach(link -> link.takes(200, 5));

    assertThat(only("slow_peer prefill-2").evidence())
        .endsWith(
            "is slow. Transfers of 1.00 MiB from 10 agents take 200 ms,"
                + " where 7.00 ms would be usual.");
  }

  @Test
  void lonePeerIsComparedWithThoseOfOtherAgents() {
    fleet.agent("prefill-x");
    fleet.link("decode-x", "prefill-x").takes(200, 5);

    only("slow_peer prefill-x");
  }

  @Test
  void peerIsNotSlowForSizePollingAPauseFewTransfersOrALittleTime() {
    fleet.link("decode-0", "prefill-0").takes(200, 5).size = 32 << 20;
    fleet.link("decode-1", "prefill-0").takes(400, 395);
    fleet.link("decode-2", "prefill-0").takes(200, 5).usualTime = 7;
    fleet.link("decode-3", "prefill-0").takes(200, 5).done = 4;
    fleet.agent("decode-4").links().forEach(link -> link.takes(1, 0));
    fleet.link("decode-4", "prefill-0").takes(19, 0);
    fleet.link("decode-5", "decode-5").takes(200, 5);
    fleet.link("decode-6", "other").takes(200, 5);

    assertThat(names(findings(fleet))).isEmpty();
  }

  @Test
  void onlyNewLossCounts() {
    assertThat(names(findings(ringWasFull(4), ringWasFull(4)))).isEmpty();
    assertThat(names(findings(ringWasFull(4), ringWasFull(5)))).containsExactly("loss a");
  }

  @Test
  void untappedNixlsErrorsAreItsOwn() {
    Labels status = Labels.of(Labels.STATUS, "backend");

    assertThat(findings(untapped(Metrics.ERRORS, status, 0), untapped(Metrics.ERRORS, status, 9)))
        .extracting(Finding::evidence)
        .containsExactly(
            "a saw 9 of 9 operations fail (backend). It does not record with which peer.");
  }

  /** Returns a snapshot of NIXL without the tap, with one counter of note. */
  private static Snapshot untapped(Descriptor counter, Labels labels, long value) {
    return Snapshot.builder()
        .add(Metrics.TX_BYTES, A, 1, 0)
        .add(counter, A.with(labels), 1, value)
        .build();
  }

  private static Snapshot ringWasFull(long times) {
    return untapped(Metrics.COLLECTOR_RING_FULL, Labels.EMPTY, times);
  }
}
