package io.weir.cli.fleet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.cli.Run;
import io.weir.cli.promql.PrometheusApi;
import io.weir.cli.promql.Selector;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.Metrics;
import io.weir.spi.Operation;
import io.weir.spi.Snapshot;
import io.weir.testing.PrometheusServer;
import io.weir.testing.Sketch;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.io.TempDir;

/** Each test writes a past of its own into one real Prometheus, and selects it by a label. */
class PrometheusSourceTest {
  private static final String A = "job=weir,instance=a";
  private static final String B = "job=weir,instance=b";
  private static final String ALL_CLEAR = "No finding";

  private static PrometheusServer prometheus;

  private final Sketch fleet = Sketch.healthy(2, 2);
  private StoredPast past;

  @BeforeAll
  static void start(@TempDir Path folder) throws IOException {
    prometheus = PrometheusServer.start(folder, "");
  }

  @AfterAll
  static void stop() throws IOException {
    if (prometheus != null) {
      prometheus.close();
    }
  }

  @BeforeEach
  void beginAPast(TestInfo test) {
    Labels own = Labels.of("test", test.getTestMethod().orElseThrow().getName());
    past = new StoredPast(prometheus.otlpEndpoint(), own, Instant.now().minusSeconds(10));
  }

  @Test
  void healthyFleetIsClearedOnExactlyItsLastInterval() throws IOException {
    samples(A, fleet::after, 40, 25, 10);

    assertThat(doctor())
        .contains("in 15 s, among 4 agents and 4 links at 1 endpoint. It saw 200 transfers.")
        .contains(ALL_CLEAR, "their ids are unknown");
    assertThat(doctor("--for=1h")).contains("in 30 s,", "It saw 400 transfers.");
  }

  @Test
  void peerIsJoinedToItsAgentOnAnotherEndpoint() throws IOException {
    fleet.link("decode-0", "far").hangs(3, 40);
    var far = new Sketch();
    far.agent("far").is("stopped");
    samples(A, fleet::after, 25, 10);
    samples("job=weir,instance=[::1]:9464 \"\\E", far::after, 18, 3);

    assertThat(doctor()).containsPattern("STUCK +far \\(node-3, pid 4711\\) is stopped");
  }

  @Test
  void seriesThatTheLastPushLacksHasGoneThoughTheLookbackShowsIt() throws IOException {
    Sketch earlier = Sketch.healthy(2, 2);
    earlier.link("decode-0", "retired").hangs(3, 40);
    earlier.agent("departed").is("stopped");
    samples(A, i -> (i < 2 ? earlier : fleet).after(i), 40, 25, 10);

    assertThat(doctor()).contains(ALL_CLEAR, "4 agents and 4 links");
    assertThat(doctor("--at=" + past.end().minusSeconds(20))).contains("STUCK", "STOPPED");
  }

  @Test
  void targetThatIsDownIsUnreachableAtOnceAndItsLastWordsCountForNothing() throws IOException {
    fleet.to("prefill-0").forEach(link -> link.hangs(3, 40));
    samples(A, fleet::after, 31, 16);
    past.up(A, 1, 0);

    assertThat(doctor())
        .contains("a cannot be read: Prometheus fails to scrape it. It had ", "1 finding");
  }

  @Test
  void targetThatHasLongBeenDownCountsUnlessItMayBeAnotherProgram() throws IOException {
    samples("job=own,instance=a", fleet::after, 25, 10);
    samples("job=shared,instance=b", lone("other"), 25, 10);
    past.up("job=own,instance=a", 10, 1);
    past.up("job=shared,instance=redis", 10, 1);
    for (String down :
        List.of("own,instance=c", "weir,instance=d", "shared,instance=e", "x,instance=f")) {
      past.up("job=" + down, 10, 0);
    }

    assertThat(doctor()).contains(" c cannot be read", " d cannot be read", "2 findings");
  }

  @Test
  void pusherThatFallsSilentIsUnreachableButARemovedTargetIsANote() throws IOException {
    samples(A, fleet::after, 75, 60);
    samples(B, lone("scaled-down"), 75, 60);
    past.up(B, 60, 1);
    past.remove(B, 45);

    assertThat(doctor())
        .contains("a cannot be read: Prometheus has no sample of it after", "1 finding")
        .contains("1 endpoint removed or replaced, such as b.");
  }

  @Test
  void pusherThatWasRestartedIsOneEndpoint() throws IOException {
    samples(A, fleet::after, 45, 30);
    samples(B, fleet::after, 20, 5);

    assertThat(doctor()).contains(ALL_CLEAR, "4 agents and 4 links at 1 endpoint");
  }

  @Test
  void deathIsToldAfterItsCollectorHasGoneToo() throws IOException {
    var engine = new Sketch();
    engine.agent("worker").is("ended");
    samples(
        A,
        i ->
            Snapshot.builder()
                .addAll(engine.after(i))
                .add(Metrics.AGENT_ENDED, agent("worker").with(Labels.HOW, "killed"), 0, 6_000_000)
                .add(Metrics.AGENT_OUTLIVED, agent("worker"), 0, 5_000_000)
                .build(),
        125,
        120);

    assertThat(doctor()).containsPattern("DIED +worker").contains("1 finding");
  }

  @Test
  void totalsThatWereResetAndHaveGrownAgainCountFromTheReset() throws IOException {
    int[] intervals = {10, 11, 1, 12};
    samples(A, i -> fleet.after(intervals[i]), 55, 40, 25, 10);

    assertThat(doctor("--for=45s")).contains(ALL_CLEAR, "It saw 2400 transfers.");
  }

  @Test
  void agentThatBeganWithinTheWatchIsJudged() throws IOException {
    Sketch later = Sketch.healthy(2, 2);
    later.link("newcomer", "broken").failed = 50;
    samples(A, i -> (i == 0 ? fleet : later).after(i), 40, 25, 10);

    assertThat(doctor("--for=10m")).containsPattern("FAILING +broken");
  }

  @Test
  void notificationsAreNotLostForAReceiverThatIsSampledLessOften() throws IOException {
    Labels toReceiver = agent("sender").with(Link.labels("ucx", "receiver"));
    Labels asks = agent("receiver").with(Operation.RECEIVE.labels());
    // The sender began to send after the receiver's last sample.
    int[] sent = {0, 0, 0, 0, 10, 20, 30};
    samples(
        A,
        i ->
            with(lone("sender"), i)
                .add(Metrics.PEER_NOTIFICATIONS_SENT, toReceiver, 0, sent[i])
                .build(),
        90,
        75,
        60,
        45,
        30,
        15,
        0);
    samples(
        B,
        i -> with(lone("receiver"), i).add(Metrics.OPERATIONS, asks, 0, 99L * i).build(),
        110,
        50);

    assertThat(doctor()).contains(ALL_CLEAR, "2 agents");
  }

  @Test
  void oneSampleIsNoAllClear() throws IOException {
    samples(A, fleet::after, 10);

    assertThat(doctor()).contains("UNREACHABLE", "only one sample of each agent");

    samples(B, lone("older"), 25, 10);

    assertThat(doctor())
        .contains(ALL_CLEAR, "too few to judge the speed or the failures of 4 agents");
  }

  @Test
  void fleetThatHasLongGoneIsNoAllClear() throws IOException {
    samples(A, fleet::after, 415, 400);

    assertThat(doctor("--for=10m")).contains("it has no agent with {test=", "--selector and --at");
  }

  @Test
  void replicasAndASecondJobCountOnce() throws IOException {
    samples(A + ",prometheus_replica=0,receive_replica=0", fleet::after, 20, 5);
    samples(A + ",prometheus_replica=0,receive_replica=1", fleet::after, 20, 5);
    samples(A + ",prometheus_replica=1", i -> fleet.after(7 * i), 27, 12);
    past.up(A + ",prometheus_replica=0", 5, 1);
    past.up(A + ",prometheus_replica=2", 5, 0);
    samples("job=zone,instance=a", fleet::after, 22, 7);

    assertThat(doctor()).contains(ALL_CLEAR, "4 links at 1 endpoint. It saw 200 transfers.");
  }

  @Test
  void agentThatComesByTwoRoutesIsRefusedUntilOneIsSelected() throws IOException {
    samples(A, fleet::after, 20, 5);
    samples("job=pushed,instance=b", fleet::after, 27, 12);

    assertThat(doctor()).contains("twice, under {instance=a, job=weir}", "with --selector");
    assertThat(doctor("--selector=job=pushed")).contains(ALL_CLEAR, "4 agents");
  }

  @Test
  void labelsThatAScrapeRenamedAreWeirsAgain() throws IOException {
    fleet.to("prefill-1").forEach(link -> link.takes(300, 5));
    samples(
        "job=otel,instance=o,exported_job=weir,exported_instance=a,hostname=x,peer=y,state=z",
        fleet::after,
        25,
        10);

    assertThat(doctor()).containsPattern("SLOW PEER +prefill-1 \\(node-3, ").contains("1 finding");
  }

  @Test
  void whatOnlyAHostCanSeeTakesThePlaceOfAnAllClear() throws IOException {
    Labels slow =
        Labels.of(Labels.HOSTNAME, "node-3")
            .with(Labels.FINDING, "slow_peer")
            .with(Labels.CULPRIT, "prefill-0");
    samples(
        A,
        i -> with(fleet::after, i).add(Metrics.FINDING_INFO, slow, 0, 2 - i).build(),
        40,
        25,
        10);

    assertThat(doctor("--at=" + past.end().minusSeconds(20)))
        .containsPattern("SLOW PEER +prefill-0 is named by a, ");
    assertThat(doctor()).contains(ALL_CLEAR);
  }

  @Test
  void fleetThatTakesSeveralQueriesIsWhole() throws IOException {
    for (String name : List.of("a", "b", "c")) {
      Snapshot.Builder pod = with(lone(name), 0);
      for (int peer = 0; peer < 3400; peer++) {
        pod.add(Metrics.PEER_ERRORS, agent(name).with(Link.labels("ucx", "p" + peer)), 0, 0);
      }
      samples("job=weir,instance=" + name, i -> i == 0 ? lone(name).apply(0) : pod.build(), 25, 10);
    }

    assertThat(doctor()).contains(ALL_CLEAR, "3 agents and 10200 links at 3 endpoints");
  }

  @Test
  void watchGivesRatesByTheSamplesTimesAndContinuesTheirTrend() throws Exception {
    samples(A, fleet::after, 200, 100);
    PrometheusSource source = source();
    List<EndpointState> first;
    try (Watch watch = Watch.start(List.of(source), Duration.ofSeconds(1))) {
      first = firstReading(watch);
    }
    past.put(A, 0, fleet.after(3));

    EndpointState second = source.read(Duration.ofSeconds(1), first).get(0);

    assertThat(second.ratesOf(List.of(agent("decode-0"))).trend())
        .containsExactly(1 << 20, 2 << 20);
  }

  @Test
  void gapInAnEndpointsSamplesDoesNotPauseTheWatchForAsLong() throws IOException {
    samples(A, fleet::after, 206, 203, 200, 0);

    try (Watch watch = Watch.start(List.of(source()), Duration.ofSeconds(1))) {
      List<EndpointState> first = firstReading(watch);
      await().atMost(Duration.ofMinutes(1)).until(() -> !watch.states().equals(first));
    }
  }

  @Test
  void serverIsSilentSinceItsLastAnswerAndNotSinceASample() throws IOException {
    samples(A, fleet::after, 30);
    long start = System.nanoTime();

    try (Watch watch = Watch.start(List.of(source()), Duration.ofMillis(100))) {
      firstReading(watch);
      samples("job=pushed,instance=b", fleet::after, 30);
      EndpointState server =
          await()
              .atMost(Duration.ofMinutes(1))
              .until(() -> watch.states().get(0), it -> it.problem().contains("twice"));

      assertThat(server.silence()).isLessThan(Duration.ofNanos(System.nanoTime() - start));
    }
  }

  private static List<EndpointState> firstReading(Watch watch) {
    return await().atMost(Duration.ofMinutes(1)).until(watch::states, it -> it.get(0).isLive());
  }

  private PrometheusSource source() throws IOException {
    var api = new PrometheusApi(PrometheusApi.base(url()), null, null);
    return new PrometheusSource(api, Selector.parse(List.of(selector())), null);
  }

  /** Stores an endpoint's snapshot after 0, 1, 2 and more intervals, at these times. */
  private void samples(String target, IntFunction<Snapshot> after, int... secondsAgo)
      throws IOException {
    for (int i = 0; i < secondsAgo.length; i++) {
      past.put(target, secondsAgo[i], after.apply(i));
    }
  }

  private static IntFunction<Snapshot> lone(String name) {
    var sketch = new Sketch();
    sketch.agent(name);
    return sketch::after;
  }

  private static Snapshot.Builder with(IntFunction<Snapshot> after, int intervals) {
    return Snapshot.builder().addAll(after.apply(intervals));
  }

  private static Labels agent(String name) {
    return Labels.of(Labels.AGENT_NAME, name).with(Labels.HOSTNAME, "node-3");
  }

  private String selector() {
    return past.common().toString();
  }

  private static String url() {
    return prometheus.otlpEndpoint().toString();
  }

  private String doctor(String... options) {
    Stream<String> words =
        Stream.of("doctor", "--prometheus", url(), "--selector", selector(), "--at=" + past.end());
    Run run = Run.weir(Stream.concat(words, Stream.of(options)).toArray(String[]::new));
    assertThat(run.code()).as(run.toString()).isEqualTo(run.out().contains(ALL_CLEAR) ? 0 : 3);
    return run.out();
  }
}
