package io.weir.it.live;

import static io.weir.it.live.Live.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.weir.spi.Descriptor;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.testing.Child;
import io.weir.testing.Doctor;
import io.weir.testing.Doctor.Finding;
import io.weir.testing.MooncakeWheel;
import io.weir.testing.NixlFleet;
import io.weir.testing.NixlWheel;
import io.weir.testing.Scrape;
import io.weir.testing.Tap;
import io.weir.testing.Weir;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The tap on Mooncake's own wheels. Each program moves to a network that has only a loopback. */
class MooncakeIT {
  private static final String CALLS = "native/tap/test/live/mooncake_calls.py";

  /** A line of the program's own count. */
  private record Count(
      String agent, String peer, String direction, long transfers, long bytes, long failures) {
    static Count parse(String line) {
      String[] words = line.split(" ", -1);
      return new Count(
          words[0],
          words[1],
          words[2],
          Long.parseLong(words[3]),
          Long.parseLong(words[4]),
          Long.parseLong(words[5]));
    }
  }

  @BeforeAll
  static void requirePrivateNetworks() throws Exception {
    try (Child unshare = Child.start(Child.command("env", "unshare", "-rn", "true"))) {
      assumeTrue(unshare.awaitExit() == 0, () -> "No private network here: " + unshare.err());
    }
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "INLINE")
  void countsEqualTheProgramsOwnByPeer(MooncakeWheel wheel, @TempDir Path folder) throws Exception {
    List<Count> counts =
        run(Tap.preload(wheel.python(CALLS), folder)).lines().map(Count::parse).toList();
    Scrape scrape = Scrape.parse(run(Weir.command("inspect", "--format=prometheus", "" + folder)));

    // The store does not tell its callers its own name, or that of the process that holds its data.
    Scrape links = scrape.filter(series -> series.name().equals(Metrics.PEER_BYTES.name()));
    Map<String, String> names =
        Map.of(
            "store",
                onlyOther(links, Labels.AGENT_NAME, counts.stream().map(Count::agent).toList()),
            "holder", onlyOther(links, Labels.PEER, counts.stream().map(Count::peer).toList()));
    assertThat(counts).hasSize(8).anyMatch(count -> count.failures > 0);
    for (Count own : counts) {
      String agent = names.getOrDefault(own.agent, own.agent);
      String peer = names.getOrDefault(own.peer, own.peer);
      String[] link = {"agent_name", agent, "backend", "mooncake", "peer", peer};
      String[] way = {"agent_name", agent, "peer", peer, "direction", own.direction};
      assertThat(
              List.of(
                  sum(scrape, Metrics.PEER_REQUESTS, way), sum(scrape, Metrics.PEER_BYTES, way)))
          .as("%s", own)
          .containsExactly(own.transfers, own.bytes);
      assertThat(sum(scrape, Metrics.PEER_FAILURES, link))
          .as("%s", own)
          .isEqualTo(
              counts.stream()
                  .filter(it -> it.peer.equals(own.peer))
                  .mapToLong(Count::failures)
                  .sum());
      assertThat(sum(scrape, Metrics.PEER_ABANDONED, link)).as("%s", own).isZero();
    }
    String[] caller = {"agent_name", counts.get(0).agent};
    assertThat(sum(scrape, Metrics.MEMORY_REGISTERED, caller)).isEqualTo(4 << 20);
    assertThat(sum(scrape, Metrics.MEMORY_DEREGISTERED, caller)).isEqualTo(3 << 20);
    assertThat(sum(scrape, Metrics.AGENT_SETTING_INFO, "setting", "progress", "value", "shown"))
        .isEqualTo(sum(scrape, Metrics.AGENT_INFO));
    assertThat(scrape.names()).doesNotContain(Metrics.TAP_PART_OFF.name());
  }

  @Test
  void processWithNixlTooCountsEachTransferOnce(@TempDir Path folder) throws Exception {
    ProcessBuilder command = MooncakeWheel.NEWEST.python("native/tap/test/live/both_engines.py");
    Map<String, String> nixl = NixlWheel.NEWEST.python().environment();
    String path = command.environment().get("PYTHONPATH") + File.pathSeparator;
    command.environment().put("PYTHONPATH", path + nixl.get("PYTHONPATH"));

    List<Count> counts = run(Tap.preload(command, folder)).lines().map(Count::parse).toList();

    Scrape scrape = Scrape.parse(run(Weir.command("inspect", "--format=prometheus", "" + folder)));
    assertThat(counts).hasSize(4).allMatch(own -> own.failures == 0);
    for (Count own : counts) {
      String backend = own.agent.equals("nixl") ? "ucx" : "mooncake";
      String[] way = {
        "agent_name", own.agent, "backend", backend, "peer", own.peer, "direction", own.direction
      };
      assertThat(sum(scrape, Metrics.PEER_REQUESTS, way)).as("%s", own).isEqualTo(own.transfers);
      assertThat(sum(scrape, Metrics.PEER_BYTES, way)).as("%s", own).isEqualTo(own.bytes);
    }
    assertThat(sum(scrape, Metrics.PEER_REQUESTS))
        .isEqualTo(counts.stream().mapToLong(Count::transfers).sum());
    assertThat(scrape.names()).doesNotContain(Metrics.TAP_PART_OFF.name());
  }

  @Test
  void wheelThatCannotBeTappedRunsAndIsBlind() throws Exception {
    try (var fleet = start(MooncakeWheel.INLINE, "--decodes=1", "--rate=0")) {
      List<String> agents = List.of(fleet.ask("name prefill-0"), fleet.ask("name decode-0"));

      fleet.tell("burst prefill-0 3", "drain");

      assertThat(fleet.agent("prefill-0").link(agents.get(1)).transfers()).isEqualTo(3);
      assertThat(eventually().until(() -> findings(fleet), found -> found.size() >= 2))
          .extracting(Finding::headline)
          .containsExactlyInAnyOrderElementsOf(agents.stream().map(it -> "blind " + it).toList());
    }
  }

  @Test
  void stoppedPeerIsStuckAndThenFailsWhenKilled() throws Exception {
    try (var fleet = start(MooncakeWheel.NEWEST)) {
      String sick = awaitTraffic(fleet, "decode-0");

      fleet.tell("pause decode-0");
      assertThat(only("stuck", sick, fleet)).contains("is stopped");

      fleet.tell("kill decode-0");
      assertThat(only("failing", sick, fleet)).contains("was killed", "(backend)");
    }
  }

  /**
   * One block is written by transfer_sync_write, which before 0.3.14 frees nothing at a timeout.
   */
  @ParameterizedTest
  @CsvSource({
    "REQUESTS_OF_48_BYTES, 1",
    "REQUESTS_OF_56_BYTES, 1",
    "REQUESTS_OF_72_BYTES, 1",
    "REQUESTS_OF_72_BYTES, 8"
  })
  void timeoutIsAFailureOfThePeerAndIsOverOnceThatRecovers(MooncakeWheel wheel, int blocks)
      throws Exception {
    ProcessBuilder command = command(wheel);
    command.environment().put("MC_TRANSFER_TIMEOUT", "5");
    try (var fleet = NixlFleet.start(command)) {
      String sick = awaitTraffic(fleet, "decode-0");

      fleet.tell("blocks decode-0 " + blocks, "pause decode-0");
      eventually().until(() -> !fleet.agent("prefill-0").link(sick).failures().isEmpty());
      // It is stuck or failing, by whether a timeout falls within the watch.
      List<Finding> found = findings(fleet);
      assertThat(found).extracting(Finding::culprit).as("%s", found).containsExactly(sick);

      // The link stays idle, so no later transfer overtakes what the last timeout has left.
      var own = fleet.tell("drain", "resume decode-0").agent("prefill-0").link(sick);
      eventually()
          .untilAsserted(
              () -> {
                Scrape scrape = scrape(fleet);
                assertThat(sum(scrape, Metrics.PEER_FAILURES, "cause", "timeout", "peer", sick))
                    .isEqualTo(own.failures().get("failed"))
                    .isEqualTo(sum(scrape, Metrics.PEER_FAILURES));
                assertThat(sum(scrape, Metrics.PEER_REQUESTS, "peer", sick))
                    .isEqualTo(own.transfers());
                assertThat(sum(scrape, Metrics.PEER_IN_FLIGHT)).isZero();
              });
      assertThat(findings(fleet)).isEmpty();
    }
  }

  /** The handshake holds a lock of the binding's, so writes to the healthy peer stop as well. */
  @Test
  void peerFrozenAtFirstContactIsTheOnlyCulprit() throws Exception {
    try (var fleet = start(MooncakeWheel.NEWEST, "--decodes=1")) {
      awaitTraffic(fleet, "decode-0");

      fleet.tell("drain", "start decode new", "pause new", "rate prefill-0 10");

      only("cannot_connect", fleet.ask("name new"), fleet);
    }
  }

  @Test
  void largeBatchThatMovesIsNotStuck() throws Exception {
    ProcessBuilder command = command(MooncakeWheel.NEWEST, "--decodes=1", "--rate=0");
    command.environment().put("MC_TRANSFER_TIMEOUT", "600");
    try (var fleet = NixlFleet.start(command)) {
      String throttled = fleet.ask("throttle 8");
      assumeTrue(throttled.equals("ok"), throttled);

      fleet.tell("blocks decode-0 10000", "burst prefill-0 1"); // It would take three minutes.
      eventually().until(() -> sum(scrape(fleet), Metrics.PEER_IN_FLIGHT) == 1);

      assertThat(findings(fleet)).isEmpty();
      assertThat(sum(scrape(fleet), Metrics.PEER_IN_FLIGHT)).isEqualTo(1);
    }
  }

  private static ProcessBuilder command(MooncakeWheel wheel, String... options) {
    ProcessBuilder weir = Weir.command("run", "--local", "--port=0", "--");
    ProcessBuilder fleet = wheel.python("examples/mooncake/fleet.py", options);
    fleet.command().addAll(0, weir.command());
    fleet.environment().put("JAVA_HOME", weir.environment().get("JAVA_HOME"));
    return fleet;
  }

  private static NixlFleet start(MooncakeWheel wheel, String... options) throws IOException {
    return NixlFleet.start(command(wheel, options));
  }

  /** Returns the decode's name, once the collector has seen a write to it. */
  private static String awaitTraffic(NixlFleet fleet, String decode) {
    String name = fleet.ask("name " + decode);
    eventually().until(() -> sum(scrape(fleet), Metrics.PEER_REQUESTS, "peer", name) > 0);
    return name;
  }

  /** Waits for a finding, and returns its message. No finding on the way may blame another. */
  private static String only(String kind, String culprit, NixlFleet fleet) throws Exception {
    List<Finding> findings =
        eventually()
            .until(
                () -> findings(fleet),
                found ->
                    found.stream()
                        .anyMatch(
                            it -> !it.culprit().equals(culprit) || it.finding().equals(kind)));
    assertThat(findings)
        .extracting(Finding::headline)
        .as("%s", findings)
        .containsExactly(kind + " " + culprit);
    return findings.get(0).message();
  }

  private static List<Finding> findings(NixlFleet fleet) throws Exception {
    Doctor.Report report = Doctor.report(url(fleet), "--for=2500ms", "--stuck-after=2s");
    System.out.println(report);
    return report.findings();
  }

  private static String url(NixlFleet fleet) {
    return fleet.child().awaitOutput("http://127.0.0.1:\\d+/metrics").group();
  }

  private static Scrape scrape(NixlFleet fleet) throws IOException {
    return Scrape.fetch(URI.create(url(fleet)));
  }

  private static long sum(Scrape scrape, Descriptor metric, String... labels) {
    return Math.round(scrape.sum(metric.name(), labels));
  }

  private static String onlyOther(Scrape scrape, String label, List<String> known) {
    Set<String> others = new HashSet<>(scrape.labelValues(label));
    others.removeAll(known);
    assertThat(others).hasSize(1);
    return others.iterator().next();
  }

  private static String run(ProcessBuilder command) throws Exception {
    try (Child child = Child.start(command)) {
      assertThat(child.awaitExit()).as("%s", child).isZero();
      assertThat(child.err()).doesNotContain("weir tap: ");
      return child.out();
    }
  }
}
