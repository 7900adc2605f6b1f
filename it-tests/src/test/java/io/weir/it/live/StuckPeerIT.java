package io.weir.it.live;

import static io.weir.it.live.Live.assertEqualsOwnCount;
import static io.weir.it.live.Live.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import io.weir.spi.Metrics;
import io.weir.testing.DocaDouble;
import io.weir.testing.NixlFleet;
import io.weir.testing.NixlWheel;
import io.weir.testing.Ports;
import io.weir.testing.PrometheusServer;
import io.weir.testing.Scrape;
import io.weir.testing.Tap;
import io.weir.testing.Weir;
import io.weir.testing.otlp.OtlpReceiver;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code weir run} on the live fleet: a peer that is paused, and then killed. */
class StuckPeerIT {
  private static final String WAIT = Metrics.PEER_LONGEST_WAIT.name();
  private static final String FAILURES = Metrics.PEER_FAILURES.name();
  private static final String[] SICK = {"peer", "prefill-0"};

  private record Listed(String agent, String peer, String state, String id) {}

  private int port;

  @Test
  void pausedAndKilledPeersShowInEveryBackend(@TempDir Path folder) throws Exception {
    Tap.library();
    port = Ports.free();
    try (var otlp = OtlpReceiver.start(OtlpReceiver.Protocol.HTTP);
        var prometheus = PrometheusServer.scraping(folder, port);
        var fleet = NixlFleet.start(tapped(otlp))) {
      URI doca = URI.create(fleet.child().awaitOutput("doca at (http\\S+/metrics)").group(1));
      Map<String, Callable<Scrape>> backends =
          Map.of(
              "Prometheus", () -> prometheus.query("{__name__=~'agent_.*'}"),
              "OTLP", otlp::scrape,
              "DOCA", () -> Scrape.fetch(doca));

      // A loaded machine can delay any one pause's news, but a slow collector would delay them all.
      List<Long> delays = new ArrayList<>();
      while (delays.size() < 10 && delays.stream().noneMatch(millis -> millis < 2000)) {
        fleet.tell("resume prefill-0");
        eventually().until(() -> Scrape.fetch(port).values(WAIT, SICK).equals(List.of(0.0)));
        delays.add(pauseUntilSeen(fleet).toMillis());
      }
      System.out.println("Milliseconds from a pause to its wait and its ids: " + delays);
      assertThat(Collections.min(delays)).isLessThan(2000);
      for (var backend : backends.entrySet()) {
        eventually()
            .alias(backend.getKey())
            .until(() -> backend.getValue().call().sum(WAIT, SICK) > 2e6);
      }

      NixlFleet.Agent decode = fleet.tell("kill prefill-0", "drain").agent("decode-0");
      assertThat(decode.link("prefill-0").failures()).containsKey("remote_disconnect");
      for (var backend : backends.entrySet()) {
        eventually()
            .alias(backend.getKey())
            .untilAsserted(() -> assertShows(backend.getValue().call(), decode));
      }
      assertThat(fleet.child().err()).doesNotContain("weir: warning", "weir tap: ");

      Path files = Path.of(fleet.child().awaitOutput("Collecting (\\S+) for").group(1));
      fleet.child().process().getOutputStream().close();
      assertThat(fleet.child().awaitExit()).isZero();
      eventually().until(() -> Files.notExists(files));
    }
  }

  private ProcessBuilder tapped(OtlpReceiver otlp) {
    ProcessBuilder command = NixlFleet.command(NixlWheel.NEWEST, "--decodes=1");
    ProcessBuilder weir =
        Weir.command("run", "--exporter=prometheus,otlp,doca", "--local", "--port=" + port);
    DocaDouble.settings()
        .forEach((name, value) -> weir.command().add("--set=" + name + "=" + value));
    weir.command().add("--");
    command.command().addAll(0, weir.command());
    command.environment().put("JAVA_HOME", weir.environment().get("JAVA_HOME"));
    command.environment().putAll(otlp.environment());
    command.environment().put("OTEL_METRIC_EXPORT_INTERVAL", "500");
    command.environment().put("OTEL_EXPORTER_OTLP_TIMEOUT", "2m");
    command.environment().put("WEIR_START_TIMEOUT", "2m");
    return command;
  }

  private Duration pauseUntilSeen(NixlFleet fleet) throws IOException {
    long start = System.nanoTime();
    fleet.tell("pause prefill-0");
    double first = eventually().until(() -> Scrape.fetch(port).sum(WAIT, SICK), it -> it > 2e5);
    eventually().until(() -> Scrape.fetch(port).sum(WAIT, SICK) > first);
    String oldest = fleet.agent("decode-0").link("prefill-0").open().get(0);
    eventually()
        .until(() -> listed().contains(new Listed("decode-0", "prefill-0", "open", oldest)));
    return Duration.ofNanos(System.nanoTime() - start);
  }

  private static void assertShows(Scrape scrape, NixlFleet.Agent decode) {
    assertEqualsOwnCount(scrape, decode);
    for (NixlFleet.Link link : decode.links()) {
      String[] peer = {"peer", link.peer()};
      assertThat(scrape.sum(Metrics.PEER_BYTES.name(), peer)).isEqualTo((double) link.bytes());
      assertThat(scrape.sum(Metrics.PEER_ERRORS.name(), peer))
          .isEqualTo(link.failures().values().stream().mapToDouble(n -> n).sum());
      assertThat(scrape.values(WAIT, peer)).containsExactly(0.0);
      link.failures()
          .forEach(
              (cause, count) ->
                  assertThat(scrape.sum(FAILURES, "peer", link.peer(), "cause", cause))
                      .isEqualTo((double) count));
    }
  }

  private List<Listed> listed() throws IOException {
    URI url = URI.create("http://127.0.0.1:" + port + "/transfers");
    try (InputStream in = url.toURL().openStream()) {
      return List.of(new Gson().fromJson(new String(in.readAllBytes(), UTF_8), Listed[].class));
    }
  }
}
