package io.weir.it.live;

import static io.weir.it.live.Live.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.testing.Child;
import io.weir.testing.Doctor;
import io.weir.testing.Doctor.Finding;
import io.weir.testing.NixlFleet;
import io.weir.testing.NixlWheel;
import io.weir.testing.Ports;
import io.weir.testing.PrometheusServer;
import io.weir.testing.Tap;
import io.weir.testing.Weir;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Breaks a live NIXL fleet, which a Prometheus 3 both scrapes and is pushed, and asks both. */
class FromPrometheusIT {
  private static final List<String> JOBS = List.of("job=weir", "job=pushed");

  private final int port = Ports.free();
  private final Map<Instant, String> incidents = new LinkedHashMap<>();

  @TempDir Path taps;
  @TempDir Path data;
  private PrometheusServer prometheus;

  @Test
  void culpritsAreThoseOfTheEndpointAlsoAfterTheFleetHasGone() throws Exception {
    try (var server = PrometheusServer.start(data, PrometheusServer.scrapeConfig("", port))) {
      prometheus = server;
      ProcessBuilder engines = NixlFleet.command(NixlWheel.NEWEST, "--transport", "tcp");
      try (Child unused = collector();
          NixlFleet fleet = NixlFleet.start(Tap.preload(engines, taps))) {
        prometheus.awaitValue("count(agent_peer_requests_total{job='weir'} > 20)", 4);

        fleet.tell("slow prefill-1 0.5");
        agree("slow_peer prefill-1");
        fleet.tell("slow prefill-1 0", "pause prefill-0");
        agree("stuck prefill-0");
        fleet.tell("kill prefill-0");
        agree("failing prefill-0");
      }

      eventually()
          .untilAsserted(
              () ->
                  assertThat(stored("job=weir", "now"))
                      .containsExactly("unreachable 127.0.0.1:" + port));
      for (Map.Entry<Instant, String> incident : incidents.entrySet()) {
        assertThat(stored("job=weir", incident.getKey().toString()))
            .containsExactly(incident.getValue());
      }
    }
  }

  private Child collector() throws IOException {
    return Child.start(
        Weir.command(
            "collect",
            taps.toString(),
            "--local",
            "--port=" + port,
            "--exporter=prometheus,otlp",
            "--set=otlp.endpoint=" + prometheus.otlpEndpoint(),
            "--set=otlp.interval=1s",
            "--set=otlp.service.name=pushed",
            "--set=otlp.histograms=base2_exponential_bucket_histogram"));
  }

  /**
   * Asks again if need be, since with limits this short a stall of the machine is a finding too.
   */
  private void agree(String headline) {
    eventually().untilAsserted(() -> assertThat(doctor("" + port)).containsExactly(headline));
    eventually()
        .untilAsserted(
            () -> {
              Instant settled = Instant.now().minusSeconds(5);
              for (String job : JOBS) {
                assertThat(stored(job, settled.toString())).as(job).containsExactly(headline);
              }
              incidents.put(settled, headline);
            });
  }

  private List<String> stored(String job, String time) throws IOException, InterruptedException {
    String url = prometheus.otlpEndpoint().resolve("/").toString();
    return doctor("--prometheus", url, "--selector", job, "--at", time);
  }

  private static List<String> doctor(String... source) throws IOException, InterruptedException {
    Stream<String> words =
        Stream.concat(Stream.of(source), Stream.of("--for=2s", "--stuck-after=2s"));
    List<Finding> findings = Doctor.findings(words.toArray(String[]::new));
    // The rules must find it in the series, and not fall back on the collector's own verdict.
    assertThat(findings).noneMatch(finding -> finding.message().contains(" is named by "));
    return findings.stream().map(Finding::headline).toList();
  }
}
