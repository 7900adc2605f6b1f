package io.weir.it.live;

import static io.weir.it.live.Live.assertEqualsOwnCount;
import static io.weir.it.live.Live.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Metrics;
import io.weir.testing.Child;
import io.weir.testing.NixlAgent;
import io.weir.testing.NixlFleet;
import io.weir.testing.NixlWheel;
import io.weir.testing.Ports;
import io.weir.testing.Scrape;
import io.weir.testing.Weir;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Weir reads the rings that each of NVIDIA's wheels writes. */
class WheelsIT {
  private final List<NixlFleet> fleets = new ArrayList<>();
  @TempDir Path folder;

  @AfterEach
  void endFleets() throws IOException {
    for (NixlFleet fleet : fleets) {
      fleet.close();
    }
  }

  @Test
  void inspectAndThenCollectEqualEachWheelsOwnCount() throws Exception {
    for (NixlWheel wheel : NixlWheel.values()) {
      start(wheel);
    }
    List<NixlFleet.Agent> before = work();
    eventually()
        .untilAsserted(
            () -> {
              Scrape inspected = inspect();
              before.forEach(agent -> assertEqualsOwnCount(inspected, agent));
            });

    try (Child collect =
        Child.start(Weir.command("collect", folder.toString(), "--local", "--port", "0"))) {
      URI url = URI.create(collect.awaitOutput("http://127.0.0.1:\\d+/metrics").group());
      List<NixlFleet.Agent> after = work();

      eventually()
          .untilAsserted(
              () -> {
                Scrape collected = Scrape.fetch(url);
                after.forEach(agent -> assertEqualsOwnCount(collected, agent));
              });
      assertThat(collect.err()).doesNotContainIgnoringCase("warning");
    }
  }

  @Test
  void seriesAreThoseOfNixlsOwnEndpoint() throws Exception {
    int port = Ports.free();
    Map<String, String> variables =
        Map.of(
            "NIXL_TELEMETRY_ENABLE", "y",
            "NIXL_TELEMETRY_EXPORTER", "prometheus",
            "NIXL_TELEMETRY_PROMETHEUS_LOCAL", "y",
            "NIXL_TELEMETRY_PROMETHEUS_PORT", "" + port);
    fleets.add(NixlFleet.start(variables, "--prefills", "0", "--decodes", "1"));
    Scrape nixls = Scrape.fetch(port).filter(series -> !series.name().startsWith("exposer_"));

    NixlAgent.start(folder.resolve("decode-0"), 8).send(1);

    assertThat(inspect().only(Metrics.nixl()).without("hostname").samples().keySet())
        .containsExactlyInAnyOrderElementsOf(nixls.without("hostname").samples().keySet());
  }

  private void start(NixlWheel wheel) throws IOException {
    ProcessBuilder command = NixlFleet.command(wheel, "--prefills=0", "--decodes=0", "--rate=0");
    command.environment().put("NIXL_TELEMETRY_ENABLE", "y");
    command.environment().put("NIXL_TELEMETRY_DIR", folder.toString());
    command.environment().put("NIXL_TELEMETRY_BUFFER_SIZE", "262144");
    NixlFleet fleet = NixlFleet.start(command);
    fleets.add(fleet);
    fleet.tell("start decode decode-" + wheel);
    if (wheel != NixlWheel.V0_9_0) {
      fleet.tell("start prefill prefill-" + wheel);
    }
  }

  /** Has each decode read and write some more, and returns every agent's counts. */
  private List<NixlFleet.Agent> work() {
    List<NixlFleet.Agent> agents = new ArrayList<>();
    for (NixlFleet fleet : fleets) {
      String decode = fleet.agents().get(0).name();
      long written = fleet.agent(decode).sum("posix", NixlFleet.Link::transfers);
      fleet.tell("storage " + decode + " 100", "burst " + decode + " 200");
      eventually().until(() -> fleet.agent(decode).link(decode).transfers() > written);
      agents.addAll(fleet.tell("drain").agents());
    }
    return agents;
  }

  private Scrape inspect() throws Exception {
    try (Child inspect = Child.start(Weir.command("inspect", "--format=prometheus", "" + folder))) {
      assertThat(inspect.awaitExit()).as("%s", inspect).isZero();
      return Scrape.parse(inspect.out());
    }
  }
}
