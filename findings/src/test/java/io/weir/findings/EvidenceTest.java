package io.weir.findings;

import static io.weir.spi.Metrics.AGENT_ENDED;
import static io.weir.spi.Metrics.AGENT_LEFT_OPEN;
import static io.weir.spi.Metrics.AGENT_OUTLIVED;
import static io.weir.spi.Metrics.PEER_IN_CALL;
import static io.weir.spi.Metrics.PEER_IN_FLIGHT;
import static io.weir.spi.Metrics.PEER_LONGEST_WAIT;
import static io.weir.spi.Metrics.PEER_STALLED;
import static io.weir.spi.Metrics.PEER_UNANSWERED;
import static io.weir.spi.Metrics.PEER_UNPOLLED;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Cause;
import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.Finding;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Operation;
import io.weir.spi.Snapshot;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Single pieces of evidence, given figure by figure, and what the rules make of each. */
class EvidenceTest {
  private static final long SECOND = 1_000_000;
  private static final long START = Snapshot.now();
  private static final Labels HOST = Labels.of(Labels.HOSTNAME, "node");
  private static final Labels A = HOST.with(Labels.AGENT_NAME, "a");
  private static final Labels B = HOST.with(Labels.AGENT_NAME, "b");
  private static final Labels TO_B = A.with(Link.labels("ucx", "b"));

  private final Snapshot.Builder earlier = Snapshot.builder();
  private final Snapshot.Builder later = Snapshot.builder();
  private String title = "w";

  @Test
  void postThatBlocksOnStorageIsTheStoragesFault() {
    Labels disk = tapped(A).with(Link.labels("posix", "a"));
    has(PEER_IN_FLIGHT, disk, 1)
        .has(PEER_LONGEST_WAIT, disk, 30 * SECOND)
        .has(PEER_UNPOLLED, disk, 30 * SECOND);
    has(PEER_IN_CALL, disk.with(Operation.POST.labels()), 30 * SECOND);

    assertThat(only("stuck a").message())
        .startsWith("The posix storage of a")
        .contains("that disk");
  }

  @ParameterizedTest
  @CsvSource({"5000000, stuck b", "100, polls_late a"})
  void transferThatIsNoLongerPolledIsStillAFinding(long provenMicros, String expected) {
    tapped(A);
    has(PEER_IN_FLIGHT, TO_B, 1).has(PEER_UNPOLLED, TO_B, 0);
    has(PEER_STALLED, TO_B, 72 * SECOND).has(PEER_UNANSWERED, TO_B, provenMicros);

    only(expected);
  }

  /** NIXL has a backend of Mooncake's name, which shows no progress. */
  @ParameterizedTest
  @CsvSource({"any, progress, false", "mooncake, engine, true"})
  void oldTransferWithAShortWaitIsNeglectedUnlessItsSourceShowsProgress(
      String backend, String setting, boolean neglected) {
    Labels link = tapped(A).with(Link.labels(backend, "b"));
    has(Metrics.AGENT_SETTING_INFO, A.with(Labels.SETTING, setting).with(Labels.VALUE, "shown"), 1);
    has(PEER_IN_FLIGHT, link, 1).has(PEER_UNPOLLED, link, 0).has(PEER_LONGEST_WAIT, link, 100);
    later.add(ListedTransfer.builder(A, backend, "b", Direction.TX).open(72 * SECOND, 100).build());

    assertThat(Rules.findings(new Fleet(List.of(endpoint())), new Thresholds(10e6, 500e3)))
        .hasSize(neglected ? 1 : 0)
        .allSatisfy(it -> assertThat(it.evidence()).contains("1.20 min"));
  }

  @Test
  void javaTransferThatHasExpiredIsStillStuck() {
    java(A).has(PEER_UNANSWERED, TO_B, 4000 * SECOND);

    assertThat(only("stuck b").evidence()).contains("1.11 h");
  }

  @Test
  void javaTransferThatLaterOnesHaveOvertakenIsALeak() {
    java(A)
        .has(PEER_IN_FLIGHT, TO_B, 1)
        .has(PEER_LONGEST_WAIT, TO_B, 30 * SECOND)
        .has(PEER_UNANSWERED, TO_B, 0);

    only("leak a");
  }

  @ParameterizedTest
  @CsvSource({"1000000, 30, 0", "1000000, 31, 1", "100000, 30, 1"})
  void overtakenTransferIsALeakIfItHasMovedOrFarOutlastsTheOthers(
      long othersMicros, long ageSeconds, int findings) {
    Labels read = TO_B.with(Direction.RX.labels());
    java(A).gains(Metrics.PEER_REQUESTS, read, 2).gains(Metrics.PEER_BYTES, read, 2);
    has(PEER_IN_FLIGHT, TO_B, 1).has(PEER_LONGEST_WAIT, TO_B, 30 * SECOND);
    has(PEER_UNANSWERED, TO_B, 0);
    Histogram times = Histogram.of(new double[0], new long[] {2}, 2 * othersMicros);
    later.add(Metrics.PEER_XFER_TIME_HISTOGRAM, read, START, times);
    var open = ListedTransfer.builder(A, "ucx", "b", Direction.RX);
    later.add(open.open(ageSeconds * SECOND, 30 * SECOND).build());

    assertThat(names()).hasSize(findings).allMatch("leak a"::equals);
  }

  @Test
  void javaTransferWithNoPeerIsStuck() {
    java(A).has(Metrics.PEERLESS_WAIT, A, 30 * SECOND);

    only("stuck a");
  }

  @Test
  void failuresThatNameNoPeerAreTheAgentsThoughItHasALink() {
    java(A).gains(Metrics.TX_REQUESTS, A, 50).gains(Metrics.PEER_REQUESTS, TO_B, 50);
    gains(Metrics.ERRORS, A.with(Labels.STATUS, "backend"), 50);

    assertThat(only("failing a").evidence()).contains("50 of 100 operations");
  }

  @Test
  void failuresThatALinkHasYetToCountAreNotTheAgents() {
    java(A).gains(Metrics.ERRORS, A.with(Labels.STATUS, "backend"), 50_020);
    gains(Metrics.PEER_ERRORS, TO_B, 50_000)
        .gains(Metrics.PEER_FAILURES, TO_B.with(Labels.CAUSE, "remote_disconnect"), 50_000);

    only("failing b");
  }

  @Test
  void peersPastTheLimitAreAdmittedToHaveNoName() {
    Labels other = A.with(Link.labels("tcp", Labels.OTHER));
    java(A).has(PEER_IN_FLIGHT, other, 1).has(PEER_LONGEST_WAIT, other, 30 * SECOND);

    assertThat(only("stuck other").message())
        .contains("Weir cannot tell which")
        .doesNotContain("rotation");
  }

  @Test
  void handshakeThatTheAgentsOwnStateRefusesIsItsFault() {
    tapped(A);
    Labels refused = TO_B.with(Operation.CONNECT.labels()).with(Cause.NOT_ALLOWED.labels());
    gains(Metrics.PEER_OPERATION_FAILURES, refused, 3);

    only("cannot_connect a");
  }

  @Test
  void agentsBadStorageDoesNotAnswerForAHungPeer() {
    for (Labels link : List.of(tapped(A).with(Link.labels("posix", "a")), TO_B)) {
      has(PEER_IN_FLIGHT, link, 1).has(PEER_LONGEST_WAIT, link, 30 * SECOND);
    }

    assertThat(names()).containsExactly("stuck a", "stuck b");
    assertThat(findings().get(0).evidence()).startsWith("The posix storage of a");
  }

  @ParameterizedTest
  @CsvSource({"remote_disconnect", "not_found"})
  void heartbeatsToAPeerThatWasToldToStopAreNobodysFault(String cause) {
    tapped(A);
    ended(B, "exited", 20).has(Metrics.PEER_CONNECTION, TO_B.with(Labels.STATE, "broken"), 1);
    fails(Operation.NOTIFY, cause, 5);

    assertThat(names()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"1, 0, 0", "100, 100, 0", "100, 0, 1"})
  void metadataThatIsLoadedAgainAndAgainExcusesRefusalsOnlyIfItHelps(
      long loads, long done, int findings) {
    tapped(A);
    gains(Metrics.PEER_OPERATIONS, TO_B.with(Operation.CONNECT.labels()), loads);
    gains(Metrics.PEER_REQUESTS, TO_B, done).fails(Operation.REQUEST, "not_found", 100);

    assertThat(names()).hasSize(findings).allMatch("caller_errors a"::equals);
  }

  @Test
  void peerIsChargedWithNoneOfTheRequestsThatNeverReachedIt() {
    tapped(A);
    gains(Metrics.PEER_REQUESTS, TO_B, 90).gains(Metrics.PEER_ERRORS, TO_B, 40);
    fails(Operation.POLL, "backend", 10);
    fails(Operation.REQUEST, "invalid_param", 30);

    assertThat(only("failing b").evidence()).contains("10 of 100 transfers from a failed");
  }

  @Test
  void agentThatForgetsItsPeerWithTransfersOpenCancelsThem() {
    tapped(A);
    gains(Metrics.PEER_OPERATIONS, TO_B.with(Operation.CONNECT.labels()), 100);
    gains(Metrics.PEER_OPERATIONS, TO_B.with(Operation.DISCONNECT.labels()), 100);
    gains(Metrics.PEER_REQUESTS, TO_B, 2).fails(Operation.POLL, "not_found", 98);

    assertThat(only("caller_errors a").evidence()).contains("cancels nearly all");
  }

  @ParameterizedTest
  @CsvSource({"0, 1", "3, 0"})
  void receiverThatTookOverANameWhileWatchedWasNotSentTheEarlierNotifications(
      long bornSecond, int findings) {
    tapped(A);
    has(Metrics.PEER_NOTIFICATIONS_SENT, TO_B, 100);
    later.add(Metrics.PEER_NOTIFICATIONS_SENT, TO_B, START, 50);
    long born = START + bornSecond * 1000 * SECOND;
    Labels asks = B.with(Operation.RECEIVE.labels());
    earlier.add(Metrics.TX_BYTES, B, born, 0).add(Metrics.OPERATIONS, asks, born, 1);
    later.add(Metrics.TX_BYTES, B, born, 0).add(Metrics.OPERATIONS, asks, born, 99);

    assertThat(names()).hasSize(findings).allMatch("undelivered a"::equals);
  }

  @Test
  void stoppedParentIsNamed() {
    has(
        Metrics.AGENT_PARENT_STOPPED,
        tapped(A).with(Labels.PID, "6").with(Labels.TITLE, "VLLM::EngineCore"),
        1);

    assertThat(only("stopped a").evidence())
        .endsWith("its parent is stopped (pid 6, VLLM::EngineCore).");
  }

  @ParameterizedTest
  @CsvSource({
    "killed, 20,  20, 0, 1",
    "failed, 20,  20, 0, 1",
    "killed, 20,  0,  3, 1",
    "killed, 20,  1,  0, 0",
    "terminated, 20, 20, 0, 1",
    "terminated, 20, 1, 3, 0",
    "exited, 20,  20, 3, 0",
    "closed, 20,  20, 0, 0",
    "killed, 400, 20, 3, 0"
  })
  void agentHasDiedIfItEndedAbruptlyAndAloneOrInMidWork(
      String how, long ago, long outlived, long open, int findings) {
    ended(A, how, ago).has(AGENT_OUTLIVED, A, outlived * SECOND).has(AGENT_LEFT_OPEN, A, open);

    assertThat(names()).hasSize(findings).allMatch("died a"::equals);
  }

  @ParameterizedTest
  @CsvSource({
    "killed,     2,  0, 1",
    "killed,     0,  0, 1",
    "failed,     0,  0, 1",
    "exited,     2,  0, 0",
    "terminated, 0,  3, 0",
    "terminated, 10, 0, 0"
  })
  void workerOfVllmHasDiedUnlessItsEngineEndedItHoweverSoonThatFollows(
      String how, long outlived, long open, int findings) {
    title = "VLLM::Worker_TP0";
    ended(A, how, 20).has(AGENT_OUTLIVED, A, outlived * SECOND).has(AGENT_LEFT_OPEN, A, open);

    assertThat(names()).hasSize(findings).allMatch("died a"::equals);
  }

  @Test
  void engineThatWasKilledAsAWholeHasNotDied() {
    ended(A, "killed", 20).has(AGENT_LEFT_OPEN, A, 3).ended(B, "killed", 19);

    assertThat(names()).isEmpty();
  }

  @Test
  void culpritIsStillDescribedWhenItsEndpointHasGone() {
    Snapshot.Builder prefill =
        Snapshot.builder().add(Metrics.TX_BYTES, B.with("pod", "p-0"), START, 0);
    ObservedEndpoint gone =
        ObservedEndpoint.named("prefill:9464").follow(prefill.build(), 1).lost("refused");
    java(A).gains(Metrics.PEER_FAILURES, TO_B.with(Cause.REMOTE_DISCONNECT.labels()), 9);

    assertThat(Rules.findings(new Fleet(List.of(endpoint(), gone)), new Thresholds(10e6, 500e3)))
        .map(Finding::evidence)
        .satisfiesExactly(
            failing ->
                assertThat(failing)
                    .startsWith("b (node, pod=p-0) fails transfers, and its endpoint"),
            unreachable -> assertThat(unreachable).endsWith("It had b (node, pod=p-0)."));
  }

  @Test
  void culpritsSettingThatDiffersFromItsFellowsIsSaid() {
    for (String name : List.of("a", "b", "c")) {
      Labels setting = tapped(HOST.with(Labels.AGENT_NAME, name)).with(Labels.SETTING, "UCX_TLS");
      has(
          Metrics.AGENT_SETTING_INFO,
          setting.with(Labels.VALUE, name.equals("b") ? "tcp" : "rc"),
          1);
    }
    has(PEER_IN_FLIGHT, TO_B, 1).has(PEER_LONGEST_WAIT, TO_B, 30 * SECOND);

    assertThat(only("stuck b").evidence())
        .endsWith("Its UCX_TLS is tcp, where most others' is rc.");
  }

  @ParameterizedTest
  @CsvSource({
    "cmpl-5f0c2a-0-9c44f8dc:1, cmpl-5f0c2a-0",
    "cmpl-9c44f8dc:12,         cmpl-9c44f8dc",
    "a-long-id-that-was-cut…,  a-long-id-that-was-cut"
  })
  void idIsWhatASearchOfTheLogsFinds(String notification, String shown) {
    tapped(A);
    has(PEER_IN_FLIGHT, TO_B, 1).has(PEER_LONGEST_WAIT, TO_B, 30 * SECOND);
    later.add(
        ListedTransfer.builder(A, "ucx", "b", Direction.RX).open(1, 1).id(notification).build());

    assertThat(only("stuck b").evidence()).endsWith(" (" + shown + ").");
  }

  @Test
  void enginesOwnErrorsAreReportedUnlessALinkExplainsThem() {
    tapped(A);
    Labels leases = HOST.with(Labels.ENGINE, "vllm:8100").with(Labels.KIND, "expired_leases");
    has(Metrics.ENGINE_ERRORS, leases, 18).has(Metrics.ENGINE_LAST_ERROR, leases, 400 * SECOND);
    assertThat(names()).isEmpty();

    has(Metrics.ENGINE_LAST_ERROR, leases, 60 * SECOND);
    assertThat(only("engine_errors vllm:8100").evidence()).contains("expired leases: 18");

    has(PEER_IN_FLIGHT, TO_B, 1).has(PEER_LONGEST_WAIT, TO_B, 30 * SECOND);
    only("stuck b");
  }

  @Test
  void endpointWithNoAgentIsBlindAtOnceOrAfterAModelCouldHaveLoaded() {
    has(Metrics.COLLECTOR_FILES, HOST.with(Labels.STATE, "exported"), 0);

    only("blind host");
    assertThat(Rules.findings(new Fleet(List.of(endpoint())), new Thresholds(10e6, 500e3, 900e6)))
        .isEmpty();
    assertThat(Rules.findings(new Fleet(List.of(endpoint())), new Thresholds(10e6, 500e3, 4e6)))
        .hasSize(1);
  }

  @Test
  void unreadTapFileAndUnknownCallsAreBlind() {
    has(Metrics.COLLECTOR_UNREAD_TAPS, HOST, 1)
        .has(Metrics.TAP_PART_OFF, tapped(A).with(Labels.PART, "calls"), 1);

    assertThat(names()).containsExactly("blind a", "blind host");
  }

  @Test
  void linksThatAllHaveOnlyTcpWithinAHostAreANoteAndFewTransfersAreToldApart() {
    tapped(A);
    tapped(B);
    has(Metrics.PEER_TRANSPORT_INFO, TO_B.with(Labels.TRANSPORTS, "tcp/lo"), 1)
        .gains(Metrics.PEER_REQUESTS, TO_B, 4);
    var fleet = new Fleet(List.of(endpoint()));

    assertThat(names()).isEmpty();
    assertThat(Notes.blindSpots(fleet)).singleElement().asString().contains("only TCP");
    assertThat(Notes.hasTooFewTransfers(fleet)).isTrue();
  }

  private Labels tapped(Labels agent) {
    has(Metrics.TX_BYTES, agent, 0)
        .has(Metrics.AGENT_INFO, agent.with(Labels.PID, "7").with(Labels.TITLE, title), 1);
    return agent;
  }

  private EvidenceTest java(Labels agent) {
    return has(Metrics.TX_BYTES, agent, 0).has(Metrics.RECORDS_QUEUED, agent, 0);
  }

  private EvidenceTest ended(Labels agent, String how, long secondsAgo) {
    long start = START - 1000 * SECOND * 1000;
    for (Snapshot.Builder snapshot : List.of(earlier, later)) {
      snapshot.add(Metrics.AGENT_STATE, tapped(agent).with(Labels.STATE, "ended"), start, 1);
    }
    return has(AGENT_ENDED, agent.with(Labels.HOW, how), secondsAgo * SECOND);
  }

  private EvidenceTest has(Descriptor metric, Labels labels, long value) {
    earlier.add(metric, labels, START, value);
    later.add(metric, labels, START, value);
    return this;
  }

  private EvidenceTest gains(Descriptor counter, Labels labels, long value) {
    has(counter, labels, 0).later.add(counter, labels, START, value);
    return this;
  }

  private void fails(Operation operation, String cause, long count) {
    Labels labels = TO_B.with(operation.labels()).with(Labels.CAUSE, cause);
    gains(Metrics.PEER_OPERATION_FAILURES, labels, count);
  }

  private ObservedEndpoint endpoint() {
    return ObservedEndpoint.named("host")
        .follow(earlier.build(START), 1)
        .follow(later.build(START + 5000 * SECOND), 1);
  }

  private List<Finding> findings() {
    return Rules.findings(new Fleet(List.of(endpoint())), new Thresholds(10e6, 500e3));
  }

  private List<String> names() {
    return findings().stream().map(it -> it.kind().label() + " " + it.culprit()).toList();
  }

  private Finding only(String expected) {
    assertThat(names()).containsExactly(expected);
    return findings().get(0);
  }
}
